#include "data/series/columns.h"

#include "data/columns/column.h"
#include "data/gaps.h"
#include "data/read.h"
#include "data/tables/assign.h"
#include "data/tables/typing.h"

#include <inttypes.h>
#include <math.h>

static void reserve_keys(const DataContext *cx, const SeriesTable *table)
{
    Sheet *sheet = (Sheet *)table->source->sheet;
    bool *is_key = ARENA_ARRAY(cx->scratch, bool, (size_t)sheet->csv.column_count);
    VEC_EACH (column, table->keys.time_columns)
        is_key[*column] = true;
    VEC_EACH (column, table->keys.group_columns)
        is_key[*column] = true;
    sheet->is_key = is_key;
}

/* A stated shape is that of a window, and is checked once the windows are made. */
static bool narrow_to_step(const DataContext *cx, FieldLoad *load)
{
    Field *field = load->field;
    if (!load_is(load, "x") && !load_is(load, "y"))
        return context_fail(cx, "a time series has only the fields x and y, and no %s",
                            field->name);
    if (load->options->tokens)
        return context_fail(cx, "a time series is of numbers; remove 'tokens' from %s",
                            field->name);
    FieldSpec *options = arena_copy(cx->scratch, load->options, sizeof *options);
    options->shape.count = 0;
    load->options = options;
    if (load->trained) {
        field->dim[0] = field_channels(field);
        field->dim[1] = 0;
        field->rank = 1;
    }
    return true;
}

static bool check_numbers(const DataContext *cx, const FieldLoad *load)
{
    for (int i = 0; load->sources.count && i < load->field->column_count; i++) {
        const FieldColumn *column = &load->field->columns[i];
        if (load->categorical && column->gaps == load->sources.items[0]->array.dim[0])
            return context_fail(cx, "%s: the target is empty in every row",
                                load->sources.items[0]->name);
        if (load->categorical || (load_is(load, "y") && column->width &&
                                  column_type_find(column->type) != &number_column))
            return context_fail(cx, "%s: a series forecasts numbers, but column %s is %s",
                                load->sources.items[0]->name,
                                sheet_column_text(cx->scratch, load->sources.items[0]->sheet,
                                                  load->sources.items[0]->columns.items[i]),
                                load->categorical ? "used as classes" : column->type);
    }
    return !load->sources.count || load->field->column_count ||
           context_fail(cx, "%s: a series is of numbers, not of images",
                        load->sources.items[0]->name);
}

/* A target whose values all differ must not pass for an id among the inputs. */
static void list_targets(FieldLoads loads)
{
    const FieldLoad *x = loads_find(loads, "x");
    const FieldLoad *y = loads_find(loads, "y");
    if (!x->sources.count || !y->sources.count || !x->sources.items[0]->listed)
        return;
    VEC_EACH (column, y->sources.items[0]->columns)
        x->sources.items[0]->listed[*column] = true;
}

/* What comes before the first value of a series stays empty. For x that gets the training mean, and
 * y's are never used. */
static void carry_forward(const DataContext *cx, Timeline timeline, Cells *cells)
{
    double *numbers =
        arena_copy(cx->scratch, cells->numbers, (size_t)cells->count * sizeof(double));
    for (const Step *step = timeline.steps + 1; step < timeline.steps + timeline.count; step++)
        if (isnan(numbers[step->row]) && step->group == step[-1].group)
            numbers[step->row] = numbers[step[-1].row];
    *cells = (Cells){.count = cells->count, .numbers = numbers};
    for (int64_t row = 0; row < cells->count; row++)
        cells->gaps += isnan(numbers[row]) != 0;
}

static bool is_target(const Field *y, const FieldColumn *input)
{
    for (int i = 0; i < y->column_count; i++)
        if (y->columns[i].width && y->columns[i].index == input->index)
            return true;
    return false;
}

/* This comes before the inputs are filled. */
static void find_unknown_rows(const DataContext *cx, FieldLoads loads, SeriesTable *table)
{
    const FieldLoad *x = loads_find(loads, "x");
    const Source *source = sources_find(x->sources, table->source->split, NULL);
    for (int i = 0; source && i < source->columns.count; i++) {
        const Cells *cells = &source->cells[i];
        if (!is_target(loads_find(loads, "y")->field, &x->field->columns[i]))
            continue;
        bool is_first = !table->is_unknown;
        if (is_first)
            table->is_unknown = ARENA_ARRAY(cx->scratch, bool, (size_t)cells->count);
        for (int64_t row = 0; row < cells->count; row++)
            table->is_unknown[row] =
                (is_first || table->is_unknown[row]) && cells_is_gap(cells, row);
    }
}

static void fill_cells(const DataContext *cx, const FieldLoad *load, Source *source,
                       const SeriesTable *table)
{
    Cells *cells = (Cells *)source->cells;
    bool is_needed = load_is(load, "y") || cx->spec->missing == MISSING_DROP;
    Names counts = {0};
    for (int i = 0; i < source->columns.count; i++) {
        for (int64_t row = 0; is_needed && cells[i].gaps && row < cells[i].count; row++)
            table->lacks[row] |= cells_is_gap(&cells[i], row);
        if (!cells[i].gaps || !cells[i].numbers)
            continue;
        VEC_PUSH(
            cx->scratch, counts,
            arena_format(cx->scratch, "%" PRId64 " in %s", cells[i].gaps,
                         sheet_column_text(cx->scratch, source->sheet, source->columns.items[i])));
        carry_forward(cx, table->timeline, &cells[i]);
    }
    if (counts.count && load_is(load, "x"))
        context_note(cx, "%s: an empty cell repeats the one before it in time: %s", source->name,
                     names_text(cx->scratch, counts));
}

static bool declare(const DataContext *cx, SeriesTables tables, FieldLoads *loads)
{
    Sources sources = {0};
    VEC_EACH (table, tables) {
        reserve_keys(cx, table);
        VEC_PUSH(cx->scratch, sources, table->source);
    }
    if (!gather_fields(cx, assign_fields(cx, sources), loads))
        return false;
    VEC_EACH (load, *loads)
        if (!narrow_to_step(cx, load))
            return false;
    return loads->count == 2 || context_fail(cx, "a time series needs both x and y");
}

bool series_columns_read(const DataContext *cx, SeriesTables tables, FieldLoads *loads)
{
    if (!declare(cx, tables, loads) || !assign_columns(cx, *loads))
        return false;
    list_targets(*loads);
    if (!typing_read(cx, *loads))
        return false;
    gaps_refuse(cx, *loads);
    if (!context_check(cx))
        return false;
    if (cx->predicts)
        find_unknown_rows(cx, *loads, tables.items);
    VEC_EACH (load, *loads) {
        if (!check_numbers(cx, load))
            return false;
        VEC_EACH (table, tables) {
            Source *source = sources_find(load->sources, table->source->split, NULL);
            if (source)
                fill_cells(cx, load, source, table);
        }
    }
    return true;
}
