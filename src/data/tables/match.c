#include "data/tables/match.h"

#include <string.h>

/* How a table with no header holds a field's columns. */
typedef enum { PLACES_AS_TRAINED, PLACES_ALL, PLACES_USED } Places;

/* A table may hold just the field's columns, with or without those that are left out. If their
 * places in training all fit it, though, the field only reorders it, and must do so here too. */
static Places find_places(const Field *field, int count, bool is_shared)
{
    bool places_fit = true;
    int used = 0;
    for (int i = 0; i < field->column_count; i++) {
        places_fit &= field->columns[i].index < count;
        used += field->columns[i].width > 0;
    }
    if (is_shared || places_fit)
        return PLACES_AS_TRAINED;
    return count == field->column_count ? PLACES_ALL
           : count == used              ? PLACES_USED
                                        : PLACES_AS_TRAINED;
}

static int find_by_name(const DataContext *cx, const Sheet *sheet, const FieldColumn *known)
{
    int column = sheet_find(cx->scratch, sheet, known->name);
    /* Of columns with one name, only the place tells which is meant. */
    if (column >= 0 && sheet->is_repeated[column] && known->index < sheet->csv.column_count &&
        strcmp(sheet->csv.header[known->index], known->name) == 0)
        return known->index;
    return column;
}

static void check_repeats(const DataContext *cx, const Field *field, const Sheet *sheet,
                          Columns columns)
{
    for (int i = 0; i < columns.count; i++) {
        const FieldColumn *known = &field->columns[i];
        int column = columns.items[i];
        if (column < 0 || column == known->index || !known->name || !sheet->names)
            continue;
        const char *name = sheet->csv.header[column];
        if (*name && sheet->is_repeated[sheet_find(cx->scratch, sheet, name)])
            context_problem(cx,
                            "%s has several columns called '%.100s', and not where training had "
                            "them; give them different names",
                            sheet->csv.name, name);
    }
}

Columns match_columns(const DataContext *cx, const Field *field, const Sheet *sheet, bool is_shared)
{
    int count = sheet->csv.column_count;
    Places places = find_places(field, count, is_shared);
    Columns columns = {0};
    int used = 0;
    for (int i = 0; i < field->column_count; i++) {
        const FieldColumn *known = &field->columns[i];
        int column = places == PLACES_ALL ? i : known->index;
        if (places == PLACES_USED)
            column = known->width ? used++ : -1;
        if (known->name && sheet->names)
            column = find_by_name(cx, sheet, known);
        VEC_PUSH(cx->scratch, columns, column < count ? column : -1);
    }
    check_repeats(cx, field, sheet, columns);
    return columns;
}

void match_refuse(const DataContext *cx, const Field *field, const FieldColumn *known,
                  const Sheet *sheet)
{
    if (field_column_name(known) && sheet->names)
        context_problem(cx, "%s", sheet_lacks_text(cx, sheet, known->name));
    else if (known->name && sheet->names)
        context_problem(cx, "%s lacks the column without a name that was column %d in training",
                        sheet->csv.name, known->index);
    else
        context_problem(cx, "%s has %d column%s, but %s needs column %d, as in training",
                        sheet->csv.name, sheet->csv.column_count, plural(sheet->csv.column_count),
                        field->name, known->index);
}

bool match_lacks(const DataContext *cx, const Field *field, const Sheet *sheet, int64_t width)
{
    for (int i = 0; i < field->column_count; i++) {
        const FieldColumn *known = &field->columns[i];
        int column = sheet->csv.column_count < width ? -1 : known->index;
        if (known->name && sheet->names)
            column = find_by_name(cx, sheet, known);
        if (column >= 0 && column < sheet->csv.column_count &&
            sheet->columns[column].gaps < sheet->csv.row_count)
            return false;
    }
    return true;
}
