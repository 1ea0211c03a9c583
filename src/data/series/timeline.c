#include "data/series/timeline.h"

#include "base/memory.h"
#include "base/sorting.h"
#include "data/series/calendar.h"
#include "data/tables/moment.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Where only weekdays have rows, so many in a row may be holidays, which are no gap. */
enum { MOST_HOLIDAYS = 4, LEAST_WEEKDAYS = 10, LEAST_DISTANCES = 3 };

/* A table with its keys. */
typedef struct {
    const DataContext *cx;
    const Sheet *sheet;
    const Keys *keys;
    Timing *timing;
} Dated;

static const char *where(const Dated *table, int64_t row)
{
    return sheet_where(table->cx->scratch, table->sheet, row);
}

static const char *time_text(const Dated *table, int64_t row)
{
    if (!table->keys->times)
        return arena_format(table->cx->scratch, "line %" PRId64, table->sheet->csv.rows[row].line);
    return keys_cells(table->cx->scratch, table->sheet, table->keys->time_columns, row);
}

static const char *span_text(const Dated *table, double span)
{
    return calendar_span_text(table->cx->scratch, table->timing, table->keys->are_dates, span);
}

static int compare_steps(const void *left, const void *right)
{
    const Step *a = left;
    const Step *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static void sort_rows(const Dated *table, Timeline timeline)
{
    const Keys *keys = table->keys;
    int64_t *lengths = ARENA_ARRAY(table->cx->scratch, int64_t, (size_t)keys->group_count);
    int64_t *latest = ARENA_ARRAY(table->cx->scratch, int64_t, (size_t)keys->group_count);
    int64_t backwards = 0;
    int64_t example[2] = {0};
    bool is_sorted = true;
    for (int64_t row = 0; row < timeline.count; row++) {
        int group = keys->groups[row];
        Step *step = &timeline.steps[row];
        *step =
            (Step){row, keys->times ? keys->times[row] : (double)lengths[group], .group = group};
        if (lengths[group]++ && step->time < timeline.steps[latest[group]].time && !backwards++) {
            example[0] = latest[group];
            example[1] = row;
        }
        latest[group] = row;
        is_sorted &= !row || compare_steps(step - 1, step) < 0;
    }
    if (backwards)
        context_note(table->cx,
                     "%s: the rows are out of order: %s comes after %s (%" PRId64
                     " such row%s); they are sorted by time",
                     where(table, example[1]), time_text(table, example[1]),
                     time_text(table, example[0]), backwards, plural(backwards));
    if (!is_sorted)
        qsort(timeline.steps, (size_t)timeline.count, sizeof(Step), compare_steps);
}

/* A few repeats are slips, or the hour at which the clocks go back. Many are several series. */
static bool remove_repeats(const Dated *table, Timeline *timeline)
{
    Step *steps = timeline->steps;
    int64_t kept = 1;
    const char *example = NULL;
    for (int64_t i = 1; i < timeline->count; i++) {
        if (steps[i].group != steps[kept - 1].group || steps[i].time != steps[kept - 1].time)
            steps[kept++] = steps[i];
        else if (!example)
            example =
                arena_format(table->cx->scratch, "%s: the time %s repeats that of line %" PRId64,
                             where(table, steps[i].row), time_text(table, steps[i].row),
                             table->sheet->csv.rows[steps[kept - 1].row].line);
    }
    int64_t repeats = timeline->count - kept;
    if (4 * repeats >= timeline->count)
        return context_fail(
            table->cx,
            "%s, and %" PRId64 " rows in all repeat one; name the column that tells "
            "the series apart in data.series.group, or the time in data.series.time",
            example, repeats);
    if (repeats)
        context_note(table->cx, "%s; %" PRId64 " such row%s left out", example, repeats,
                     repeats == 1 ? " is" : "s are");
    timeline->count = kept;
    return true;
}

static bool is_about(double distance, double step)
{
    return fabs(distance - step) <= step / 4;
}

typedef struct {
    double step;   /* the median distance from one row of a series to the next */
    int64_t count; /* of those distances */
    bool is_even;  /* at least half of them are about that */
    bool is_exact; /* all are whole steps, and they are more than months or years give in a row */
} Spacing;

static Spacing measure_spacing(Timeline timeline)
{
    Arena arena = {0};
    double *distances = ARENA_ARRAY(&arena, double, (size_t)timeline.count);
    Spacing spacing = {0};
    for (const Step *step = timeline.steps + 1; step < timeline.steps + timeline.count; step++)
        if (step->group == step[-1].group)
            distances[spacing.count++] = step->time - step[-1].time;
    numbers_sort(distances, spacing.count);
    spacing.step = distances[max64(spacing.count - 1, 0) / 2];
    int64_t usual = 0;
    spacing.is_exact = spacing.count > LEAST_DISTANCES;
    for (int64_t i = 0; i < spacing.count; i++) {
        usual += is_about(distances[i], spacing.step);
        spacing.is_exact &= fmod(distances[i], spacing.step) == 0;
    }
    spacing.is_even = usual && 2 * usual >= spacing.count && isfinite(spacing.step);
    arena_free(&arena);
    return spacing;
}

static void record_spacing(const Dated *table, Timeline timeline)
{
    const Keys *keys = table->keys;
    const char *columns = sheet_columns_text(table->cx->scratch, table->sheet, keys->time_columns);
    Spacing spacing = measure_spacing(timeline);
    if (!spacing.is_even) {
        context_note(table->cx,
                     "the times in %s are unevenly spaced, so each row counts as one step",
                     columns);
        return;
    }
    if (keys->are_dates && calendar_round(spacing.step) > 0)
        spacing.step = calendar_round(spacing.step);
    table->timing->step = spacing.step;
    table->timing->is_exact = spacing.is_exact;
    table->timing->skips_weekends =
        keys->are_dates && spacing.step == SECONDS_PER_DAY && spacing.count >= LEAST_WEEKDAYS &&
        !calendar_has_weekends(keys->times, table->sheet->csv.row_count);
    context_note(table->cx, "the time is %s, in steps of %s%s", columns,
                 span_text(table, spacing.step),
                 table->timing->skips_weekends ? "; a few missing ones count as holidays" : "");
}

static bool check_spacing(const Dated *table, Timeline timeline)
{
    Spacing spacing = measure_spacing(timeline);
    double step = table->timing->step;
    return spacing.count < LEAST_DISTANCES || !spacing.is_even || is_about(spacing.step, step) ||
           context_fail(table->cx,
                        "%s: its rows are %s apart, but those of training are %s apart; "
                        "data.series.gaps=ignore takes each as one step all the same",
                        table->sheet->csv.name, span_text(table, spacing.step),
                        span_text(table, step));
}

static int64_t missing_before(const Timing *timing, const Step *step)
{
    if (step->group != step[-1].group)
        return 0;
    double steps = round(calendar_distance(timing, step[-1].time, step->time) / timing->step);
    int64_t missing = (int64_t)fmax(0, fmin(steps - 1, 1e9));
    return timing->skips_weekends && missing <= MOST_HOLIDAYS ? 0 : missing;
}

/* Returns how many steps are to be put in, which for one gap is at most `longest`. */
static int64_t note_gaps(const Dated *table, Timeline timeline, int64_t longest)
{
    int64_t gaps = 0;
    int64_t total = 0;
    int64_t added = 0;
    const Step *first = NULL;
    for (const Step *step = timeline.steps + 1; step < timeline.steps + timeline.count; step++) {
        int64_t missing = missing_before(table->timing, step);
        first = first || !missing ? first : step;
        gaps += missing > 0;
        total += missing;
        added += min64(missing, longest);
    }
    if (first)
        context_note(table->cx,
                     "%s: there is a gap between %s and %s (%" PRId64 " gap%s in all, with %" PRId64
                     " missing step%s); %s",
                     where(table, first->row), time_text(table, first[-1].row),
                     time_text(table, first->row), gaps, plural(gaps), total, plural(total),
                     longest ? "a missing step repeats the one before it"
                             : "the rows count as consecutive");
    return added;
}

/* No window reaches across a gap that is as long as itself, so a longer one is cut to that. */
static bool fill_gaps(const Dated *table, Timeline *timeline)
{
    const SeriesOptions *options = table->cx->spec->series;
    int64_t longest =
        options->gaps == SERIES_GAPS_IGNORE ? 0 : options->lookback + options->horizon;
    int64_t added = note_gaps(table, *timeline, longest);
    if (!added)
        return true;
    Step *filled = memory_take(table->cx->scratch, timeline->count + added, sizeof(Step),
                               table->sheet->csv.name, table->cx->error);
    Step *out = filled;
    for (int64_t i = 0; filled && i < timeline->count; i++) {
        const Step *step = &timeline->steps[i];
        int64_t missing = i ? min64(missing_before(table->timing, step), longest) : 0;
        for (int64_t k = 1; k <= missing; k++)
            *out++ = (Step){step[-1].row, step[-1].time + (double)k * table->timing->step,
                            step->group, .is_absent = true};
        *out++ = *step;
    }
    *timeline = (Timeline){filled, timeline->count + added};
    return filled != NULL;
}

/* With no times, an empty row is all that shows a missing step. */
static bool fill_blanks(Dated table, Timeline *timeline)
{
    table.timing = &(Timing){.step = 1};
    for (Step *step = timeline->steps; step < timeline->steps + timeline->count; step++)
        step->time = (double)csv_place(&table.sheet->csv, step->row);
    return fill_gaps(&table, timeline);
}

bool timeline_make(const DataContext *cx, const Sheet *sheet, const Keys *keys, Timing *timing,
                   bool is_first, Timeline *timeline)
{
    Dated table = {cx, sheet, keys, timing};
    timeline->count = sheet->csv.row_count;
    timeline->steps =
        memory_take(cx->scratch, timeline->count, sizeof(Step), sheet->csv.name, cx->error);
    if (!timeline->steps)
        return false;
    if (keys->group_columns.count)
        context_note(cx, "%s holds %d series, by %s", sheet->csv.name, keys->group_count,
                     sheet_columns_text(cx->scratch, sheet, keys->group_columns));
    sort_rows(&table, *timeline);
    if (!keys->times) {
        if (!cx->spec->series->time || cx->spec->series->time->text)
            context_note(cx, "%s has no column of times, so its rows are taken in their order",
                         sheet->csv.name);
        return keys->group_count > 1 || fill_blanks(table, timeline);
    }
    if (!remove_repeats(&table, timeline))
        return false;
    if (is_first)
        record_spacing(&table, *timeline);
    bool is_checked = !is_first && cx->spec->series->gaps != SERIES_GAPS_IGNORE;
    return timing->step == 0 ||
           ((!is_checked || check_spacing(&table, *timeline)) && fill_gaps(&table, timeline));
}

int64_t timeline_series_end(Timeline timeline, int64_t step)
{
    int64_t end = step;
    while (end < timeline.count && timeline.steps[end].group == timeline.steps[step].group)
        end++;
    return end;
}
