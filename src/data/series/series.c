#include "data/series/series.h"

#include "data/gaps.h"
#include "data/idle.h"
#include "data/read.h"
#include "data/series/columns.h"
#include "data/series/forecasts.h"
#include "data/statistics.h"
#include "data/tables/encode.h"
#include "data/values.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
    const DataContext *cx;
    Timing timing;
    SeriesTables tables; /* in the order of their splits */
    FieldLoads loads;
    /* For each split, the table that it is from, or NULL, and its part of that. */
    const SeriesTable *origins[SPLIT_COUNT];
    Stretch stretches[SPLIT_COUNT];
} Series;

static bool add_table(Series *series, Source *source)
{
    const DataContext *cx = series->cx;
    if (!source->sheet || (source->field && !cx->predicts))
        return context_fail(cx, "%s: data.series needs one table for a split, with all its columns",
                            source->name);
    if (series->tables.count &&
        series->tables.items[series->tables.count - 1].source->split == source->split)
        return context_fail(cx, "%s: a series is read from one table at a time", source->name);
    bool is_first = !cx->request->trained.count && !series->tables.count;
    if (is_first && source->split != SPLIT_TRAIN)
        return context_fail(cx, "the data has no training split; name its table in data.train");
    SeriesTable table = {
        source, .lacks = ARENA_ARRAY(cx->scratch, bool, (size_t)source->sheet->csv.row_count)};
    if (!(is_first ? keys_choose(cx, source, &series->timing, &table.keys)
                   : keys_match(cx, source->sheet, &series->timing, &table.keys)) ||
        !timeline_make(cx, source->sheet, &table.keys, &series->timing, is_first, &table.timeline))
        return false;
    VEC_PUSH(cx->scratch, series->tables, table);
    return true;
}

static int window_length(const DataContext *cx, const Field *field)
{
    return strcmp(field->name, "x") == 0 ? cx->spec->series->lookback : cx->spec->series->horizon;
}

static bool read_tables(Series *series, Sources sources)
{
    const DataContext *cx = series->cx;
    Fields trained = cx->request->trained;
    VEC_EACH (field, trained) {
        if (!field->timing || field->dim[0] != window_length(cx, field))
            return error_at(cx->error, cx->spec->series->tree->position,
                            "the model was trained on %s of shape %s, which these windows are not",
                            field->name, dims_text(cx->scratch, field->dim, field->rank));
        series->timing = *field->timing;
    }
    if (!read_sources(cx, sources))
        return false;
    for (SplitId split = 0; split < SPLIT_COUNT; split++)
        VEC_EACH (source, sources)
            if ((*source)->split == split && !add_table(series, *source))
                return false;
    return !series->tables.count || series_columns_read(cx, series->tables, &series->loads);
}

static bool check_windows(const Series *series, SplitId split)
{
    const DataContext *cx = series->cx;
    const SeriesOptions *options = cx->spec->series;
    const Stretch *stretch = &series->stretches[split];
    const char *name = series->origins[split]->source->name;
    if (stretch->dropped && stretch->starts.count)
        context_note(cx, "%s: %" PRId64 " of the %" PRId64 " windows are left out for their gaps",
                     split_name(split), stretch->dropped, stretch->dropped + stretch->starts.count);
    if (stretch->starts.count)
        return true;
    if (stretch->dropped)
        return context_fail(cx,
                            "%s: every window of %s has a gap; data.series.gaps=%s keeps more of "
                            "them",
                            name, split_name(split),
                            options->gaps == SERIES_GAPS_DROP ? "fill" : "ignore");
    return context_fail(cx,
                        "%s: a window is longer than the data: it needs %d steps, to look back %d "
                        "and forecast %d, and %s has %s%" PRId64
                        "; shorten data.series.lookback or horizon, or give that split more rows",
                        name, options->lookback + options->horizon, options->lookback,
                        options->horizon, split_name(split),
                        series->origins[split]->keys.group_count > 1 ? "series of at most " : "",
                        stretch->longest);
}

/* Separate files may hold other series, so this is no error. */
static void note_overlap(const Series *series, SplitId split)
{
    const SeriesTable *table = series->origins[split];
    const Stretch *train = &series->stretches[SPLIT_TRAIN];
    const Stretch *later = &series->stretches[split];
    if (!table->keys.times || !train->starts.count || table == series->origins[SPLIT_TRAIN])
        return;
    double latest = -INFINITY;
    for (int64_t i = 0; i < train->timeline.count; i++)
        latest = fmax(latest, train->timeline.steps[i].time);
    int early = 0;
    VEC_EACH (start, later->starts)
        early += later->timeline.steps[*start + series->cx->spec->series->lookback].time <= latest;
    if (early)
        context_note(series->cx,
                     "%s: %d of its windows forecast times before the end of train, so its scores "
                     "may be too good",
                     table->source->name, early);
}

static void take_stretch(Series *series, SplitId split, const SeriesTable *table, double from,
                         double to)
{
    series->origins[split] = table;
    series->stretches[split] = windows_between(series->cx, table->timeline, table->lacks, from, to);
}

/* A split that has a table of its own is not cut from the training table. */
static bool divide(Series *series)
{
    const DataContext *cx = series->cx;
    NumberList lengths = cx->spec->series->splits;
    VEC_EACH (table, series->tables) {
        SplitId own = table->source->split;
        if (!sources_find(loads_find(series->loads, "y")->sources, own, NULL))
            continue;
        if (own == SPLIT_VAL && cx->spec->holdout > 0)
            return error_at(cx->error, tree_position(cx->spec->tree, "holdout"),
                            "'holdout' makes a val split, but the data has one; remove 'holdout'");
        double bounds[SPLIT_COUNT + 1] = {-INFINITY, INFINITY};
        if (own == SPLIT_TRAIN && !windows_divide(cx, table->source->name, table->timeline, bounds))
            return false;
        take_stretch(series, own, table, bounds[0], bounds[1]);
        for (int split = SPLIT_VAL; own == SPLIT_TRAIN && split < SPLIT_COUNT; split++)
            if (split < lengths.count ? lengths.items[split] > 0
                                      : split == SPLIT_VAL && cx->spec->holdout > 0)
                take_stretch(series, (SplitId)split, table, bounds[split], bounds[split + 1]);
    }
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        if (series->origins[split] && !check_windows(series, split))
            return false;
        if (series->origins[split])
            note_overlap(series, split);
    }
    return true;
}

/* Gives the field one source for each split, whose samples are that split's steps. */
static void take_steps(const Series *series, FieldLoad *load)
{
    const DataContext *cx = series->cx;
    Sources parts = {0};
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        const SeriesTable *table = series->origins[split];
        const Source *whole =
            table ? sources_find(load->sources, table->source->split, NULL) : NULL;
        if (!whole)
            continue;
        Timeline timeline = series->stretches[split].timeline;
        int64_t *rows = ARENA_ARRAY(cx->scratch, int64_t, (size_t)timeline.count);
        for (int64_t i = 0; i < timeline.count; i++)
            rows[i] = timeline.steps[i].row;
        Source *part = source_add(cx, &parts, split, whole->field, whole->name);
        source_set_sheet(part, whole->sheet);
        part->kind = SOURCE_COLUMNS;
        part->columns = whole->columns;
        part->cells = whole->cells;
        part->kept = rows;
        part->array.dim[0] = timeline.count;
    }
    load->sources = parts;
}

/* Everything is fitted on the steps of `train` alone. */
static bool encode_steps(const Series *series, FieldLoad *load)
{
    const DataContext *cx = series->cx;
    int64_t counts[SPLIT_COUNT];
    for (SplitId split = 0; split < SPLIT_COUNT; split++)
        counts[split] = series->stretches[split].timeline.count;
    take_steps(series, load);
    if (!load->sources.count)
        return true;
    if (!encode_columns(cx, load, (Selection){.count = counts[SPLIT_TRAIN]}) ||
        !values_encode(cx, load) || !gaps_fill(cx, load, counts))
        return false;
    if (load->trained)
        return true;
    if (!statistics_fit(cx, load, counts[SPLIT_TRAIN]))
        return false;
    statistics_advise(cx, load, counts[SPLIT_TRAIN]);
    return true;
}

static bool widen_to_window(const DataContext *cx, const Timing *timing, Field *field)
{
    field->rank = 2;
    field->dim[1] = field->dim[0];
    field->dim[0] = window_length(cx, field);
    field->timing = timing;
    field->class_counts = NULL;
    const char *shape = dims_text(cx->scratch, field->dim, 2);
    const FieldSpec *options = data_spec_field(cx->spec, field->name);
    IntList stated = options->shape;
    if (stated.count &&
        (stated.count != 2 || stated.items[0] != field->dim[0] || stated.items[1] != field->dim[1]))
        return error_at(cx->error, tree_position(options->tree, "shape"),
                        "the windows of %s are %s, which is steps and columns; state that shape, "
                        "or none",
                        field->name, shape);
    return field_size(field) <= FIELD_MAX_SIZE ||
           context_fail(cx, "a window of %s, %s, is past the limit of 2^30 values", field->name,
                        shape);
}

static bool encode(const Series *series)
{
    const DataContext *cx = series->cx;
    const Timing *timing = arena_copy(cx->arena, &series->timing, sizeof series->timing);
    VEC_EACH (load, series->loads)
        if (!encode_steps(series, load) || !widen_to_window(cx, timing, load->field))
            return false;
    return true;
}

static Split split_of(const Series *series, SplitId id)
{
    const DataContext *cx = series->cx;
    const Stretch *stretch = &series->stretches[id];
    Split split = loads_split(cx, series->loads, id, stretch->starts.count);
    if (id == SPLIT_TRAIN && cx->spec->limit)
        split.count = min64(split.count, cx->spec->limit);
    if (split.count)
        split.windows = (Windows){1, stretch->starts.items};
    const FieldLoad *y = loads_find(series->loads, "y");
    if (y && y->rows[id])
        split.rows[y->index] =
            (const char *)y->rows[id] + cx->spec->series->lookback * field_step_bytes(y->field);
    return split;
}

bool series_load(const DataContext *cx, Sources sources, Fields *fields, Split splits[SPLIT_COUNT])
{
    Series series = {.cx = cx};
    if (!read_tables(&series, sources) || !divide(&series) || !encode(&series))
        return false;
    idle_options_note(cx, series.loads);
    *fields = series.loads.count ? (Fields){series.loads.items[0].field, series.loads.count}
                                 : cx->request->trained;
    for (SplitId split = 0; split < SPLIT_COUNT; split++)
        splits[split] = split_of(&series, split);
    return true;
}

bool series_load_inputs(const DataContext *cx, Sources sources, Samples *samples)
{
    Series series = {.cx = cx};
    if (!read_tables(&series, sources))
        return false;
    const SeriesTable *table = series.origins[SPLIT_TEST] = series.tables.items;
    Stretch *stretch = &series.stretches[SPLIT_TEST];
    int lookback = cx->spec->series->lookback;
    *stretch =
        windows_to_predict(cx, table->timeline, table->is_unknown, &samples->forecasts.beyond);
    if (!stretch->starts.count)
        return context_fail(cx,
                            "%s: a window is longer than the data: the model looks back %d steps, "
                            "and the table has %s%" PRId64,
                            table->source->name, lookback,
                            table->keys.group_count > 1 ? "series of at most " : "",
                            stretch->longest);
    if (stretch->dropped)
        context_note(cx,
                     "%s: %" PRId64 " of its series get no forecast, having fewer than %d steps",
                     table->source->name, stretch->dropped, lookback);
    if (!encode(&series))
        return false;
    samples->split = split_of(&series, SPLIT_TEST);
    forecasts_name(cx, table, &series.timing, stretch, samples);
    return true;
}
