#include "data/tables/keys.h"

#include "data/columns/column.h"
#include "data/tables/choice.h"

#include <math.h>
#include <string.h>

static const Source *training_table(FieldLoads loads)
{
    VEC_EACH (load, loads) {
        const Source *source = sources_find(load->sources, SPLIT_TRAIN, NULL);
        if (source && source->sheet)
            return source;
    }
    return NULL;
}

static bool read_times(const ColumnView *view, Cells *cells)
{
    bool are_numbers = cells->numbers || column_guess(view) == &number_column;
    FieldColumn unused = {0};
    return (are_numbers ? &number_column : &date_column)->read(view, &unused, true, cells);
}

bool keys_for_holdout(const DataContext *cx, FieldLoads loads, const double **keys)
{
    const DataSpec *spec = cx->spec;
    const Tree *choice = spec->holdout_group ? spec->holdout_group : spec->holdout_time;
    const Source *source = training_table(loads);
    *keys = NULL;
    if (!choice)
        return true;
    if (!source)
        return error_at(cx->error, choice->key_position,
                        "'%s' names a column, but the training data is not a table", choice->key);
    ColumnView view = {
        .cx = cx, .sheet = source->sheet, .index = choice_column(cx, source, choice)};
    if (!context_check(cx))
        return false;
    Cells cells = *column_cells(&view);
    if (spec->holdout_time && !read_times(&view, &cells))
        return false;
    double *values = ARENA_ARRAY(cx->scratch, double, (size_t)source->array.dim[0]);
    for (int64_t i = 0; i < source->array.dim[0]; i++) {
        int64_t row = source_place(source, i);
        values[i] = cells.numbers ? cells.numbers[row] : cells.codes[row];
        if (!spec->holdout_time || !isnan(values[i]))
            continue;
        context_problem(cx, "%s: column %s has no time, which data.holdout_time needs in every row",
                        sheet_where(cx->scratch, source->sheet, row),
                        sheet_column_text(cx->scratch, source->sheet, view.index));
        break;
    }
    *keys = values;
    return context_check(cx);
}

/* The column that training took for an id, or else one that is called id and is no input. A named
 * one comes before a row number. */
static int id_column_of(const DataContext *cx, const Field *field, const Source *source)
{
    const Sheet *sheet = source->sheet;
    if (source->decoded)
        return sheet->picture_column;
    bool *is_known = ARENA_ARRAY(cx->scratch, bool, (size_t)sheet->csv.column_count);
    int found = -1;
    for (int i = 0; i < source->columns.count; i++) {
        int column = source->columns.items[i];
        if (column < 0)
            continue;
        is_known[column] = true;
        if (i >= field->column_count || strcmp(field->columns[i].type, id_column.name) != 0)
            continue;
        if (column_is_called(&(ColumnView){.cx = cx, .sheet = sheet, .index = column}, "id"))
            return column;
        found = found < 0 || (sheet->names && !sheet->names[found][0]) ? column : found;
    }
    for (int i = 0; found < 0 && i < sheet->csv.column_count; i++)
        if (!is_known[i] &&
            column_is_called(&(ColumnView){.cx = cx, .sheet = sheet, .index = i}, "id"))
            found = i;
    return found;
}

const char *const *keys_ids(const DataContext *cx, const FieldLoad *load, const char **name)
{
    const char **ids = NULL;
    VEC_EACH (item, load->sources) {
        const Source *source = *item;
        int column = source->sheet ? id_column_of(cx, load->field, source) : -1;
        if (column < 0)
            return NULL;
        const Csv *table = &source->sheet->csv;
        if (!ids) {
            ids = ARENA_ARRAY(cx->arena, const char *, (size_t)load_count(load, source->split));
            bool is_named = table->header && table->header[column][0];
            *name = arena_string(cx->arena, is_named ? table->header[column] : "id");
        }
        const char **cells = ARENA_ARRAY(cx->scratch, const char *, (size_t)table->column_count);
        for (int64_t i = 0; i < source->array.dim[0]; i++) {
            csv_cells(table, source_place(source, i), cells);
            ids[source->first + i] = arena_string(cx->arena, cells[column]);
        }
    }
    return ids;
}
