#include "data/tables/sheet.h"

#include "base/suggest.h"
#include "data/tables/lines.h"
#include "data/tables/quantity.h"
#include "data/tables/scan.h"
#include "data/vocabulary.h"

#include <inttypes.h>
#include <string.h>

enum { SAMPLED_CELLS = 50000, MOST_SUGGESTIONS = 30, COMPARED_NAMES = 20 };

static const char *name_key(Arena *arena, const char *name)
{
    char *key = arena_string(arena, word_key(arena, name));
    size_t length = 0;
    /* A header loses the "# " that numpy.savetxt puts before it, and so does "# of rooms". */
    for (const char *at = key + (strncmp(name, "# ", 2) == 0); *at; at++)
        if (*at != '_' && (*at != '-' || at == key))
            key[length++] = *at;
    key[length] = '\0';
    return key;
}

static void name_columns(Arena *arena, Sheet *sheet)
{
    int count = sheet->csv.column_count;
    const char **header = sheet->csv.header;
    bool *is_repeated = ARENA_ARRAY(arena, bool, (size_t)count);
    int *repeats = ARENA_ARRAY(arena, int, (size_t)count);
    sheet->is_repeated = is_repeated;
    sheet->exact.arena = sheet->alike.arena = arena;
    if (!header)
        return;
    sheet->names = (const char **)arena_copy(arena, (const void *)header, count * sizeof *header);
    for (int i = 0; i < count; i++)
        table_intern(&sheet->exact, header[i], strlen(header[i]), i);
    for (int i = 0; i < count; i++) {
        int first = table_get(&sheet->exact, header[i], strlen(header[i]));
        is_repeated[first] |= first != i;
        while (table_intern(&sheet->exact, sheet->names[i], strlen(sheet->names[i]), i) != i)
            sheet->names[i] = arena_format(arena, "%s.%d", header[i], ++repeats[first]);
        const char *key = name_key(arena, sheet->names[i]);
        table_intern(&sheet->alike, key, strlen(key), i);
    }
}

int sheet_find(Arena *arena, const Sheet *sheet, const char *name)
{
    int column = table_get(&sheet->exact, name, strlen(name));
    if (column != TABLE_ABSENT || !sheet->names)
        return column;
    const char *key = name_key(arena, name);
    return table_get(&sheet->alike, key, strlen(key));
}

Columns sheet_lacked_by(Arena *arena, const Sheet *sheet, const Sheet *other)
{
    Columns lacked = {0};
    for (int i = 0; sheet->names && other->names && i < sheet->csv.column_count; i++)
        if (sheet_find(arena, other, sheet->names[i]) < 0)
            VEC_PUSH(arena, lacked, i);
    return lacked;
}

/* What training's columns say about a table's first row. */
typedef struct {
    int columns, numeric_columns;
    int names;      /* of columns, that it holds */
    int categories; /* columns of which it holds a category */
} Familiarity;

static bool holds(Arena *arena, const Table *row, const char *word)
{
    const char *key = name_key(arena, word);
    return *key && table_get(row, key, strlen(key)) != TABLE_ABSENT;
}

/* Whether its name is its place, as pandas numbers them: from 0, perhaps after a label or an index.
 */
static bool is_numbered(const FieldColumn *column)
{
    double number = 0;
    return column->name && cell_number(column->name, false, &number) && number >= 0 &&
           number <= column->index;
}

/* Most rows of data hold some of those numbers, so they are names only all together. */
static bool holds_numbered(Arena *arena, const Table *row, const Field *field)
{
    for (int i = 0; i < field->column_count; i++)
        if (is_numbered(&field->columns[i]) && !holds(arena, row, field->columns[i].name))
            return false;
    return true;
}

static Familiarity judge_first_row(const Csv *table, Fields trained)
{
    Arena arena = {0};
    const char **cells = ARENA_ARRAY(&arena, const char *, (size_t)table->column_count);
    csv_cells(table, 0, cells);
    Table row = {.arena = &arena};
    for (int i = 0; i < table->column_count; i++) {
        const char *key = name_key(&arena, cells[i]);
        table_intern(&row, key, strlen(key), i);
    }
    Familiarity found = {0};
    bool has_numbered = holds_numbered(&arena, &row, trained.items);
    VEC_EACH (field, trained) {
        for (int i = 0; i < field->column_count; i++) {
            const FieldColumn *column = &field->columns[i];
            bool is_category = strcmp(column->type, "category") == 0;
            int word = 0;
            while (is_category && word < column->words.count &&
                   !holds(&arena, &row, column->words.names[word]))
                word++;
            found.columns++;
            found.numeric_columns += column->width && !is_category && !field->classes.count;
            found.names += column->name && (has_numbered || !is_numbered(column)) &&
                           holds(&arena, &row, column->name);
            found.categories += is_category && word < column->words.count;
        }
    }
    arena_free(&arena);
    return found;
}

static bool has_columns(Fields fields, bool named)
{
    for (int i = 0; i < fields.count; i++)
        if (fields.items[i].column_count && (!named || fields.items[i].columns[0].name))
            return true;
    return false;
}

/* A row of words looks like a header, but training knows better: no row may be lost that way. */
static CsvHeader header_by_training(const Csv *table, Fields trained)
{
    Familiarity first = judge_first_row(table, trained);
    if (first.names > first.categories || first.names == first.columns)
        return CSV_HEADER_PRESENT;
    bool is_data = first.categories || (!first.numeric_columns && !has_columns(trained, true));
    return is_data ? CSV_HEADER_ABSENT : CSV_HEADER_AUTO;
}

static int count_names(Arena *arena, const Csv *table, int64_t row, Names names)
{
    const char **cells = ARENA_ARRAY(arena, const char *, (size_t)table->column_count);
    csv_cells(table, row, cells);
    Names own = {.items = cells, .count = table->column_count};
    int count = 0;
    for (int i = 0; i < min64(names.count, COMPARED_NAMES); i++)
        count += names_contain(own, names.items[i]);
    return count;
}

/* Of a header of two rows, such as X1, X2 above the real names, the second is taken if the config
 * or training knows its names, and none in the first. */
static void skip_upper_header(const DataContext *cx, Arena *arena, Csv *table, Names expected)
{
    Names known = {0};
    VEC_EACH (field, cx->request->trained)
        for (int i = 0; i < field->column_count; i++)
            if (field->columns[i].name && field->columns[i].width)
                VEC_PUSH(arena, known, field->columns[i].name);
    known = known.count ? known : expected;
    if (table->row_count > 2 && known.count && !count_names(arena, table, 0, known) &&
        margins_has_only_names(arena, table, 1) &&
        2 * (int64_t)count_names(arena, table, 1, known) >= min64(known.count, COMPARED_NAMES)) {
        table->rows++;
        table->row_count--;
        table->title_rows++;
    }
}

static bool find_header(const DataContext *cx, Arena *arena, Csv *table, Error *error)
{
    CsvOptions options = {.header = cx->spec->header};
    if (options.header != CSV_HEADER_ABSENT)
        margins_skip_above(arena, table);
    double index = 0;
    VEC_EACH (field, cx->spec->fields)
        VEC_EACH (column, field->selection)
            if (!cell_number((*column)->text, false, &index))
                VEC_PUSH(arena, options.expected, (*column)->text + ((*column)->text[0] == '!'));
    if (options.header != CSV_HEADER_ABSENT)
        skip_upper_header(cx, arena, table, options.expected);
    if (options.header == CSV_HEADER_AUTO && has_columns(cx->request->trained, false))
        options.header = header_by_training(table, cx->request->trained);
    return csv_find_header(arena, &options, table, error) &&
           (table->row_count ||
            error_set(error, STATUS_INPUT, "%s: the table has no rows of data", table->name));
}

/* Counts the cells that are numbers with only one of the two marks, as 1.234,50 is. */
static void settle_decimal_mark(const DataContext *cx, Arena *arena, Sheet *sheet)
{
    Csv *table = &sheet->csv;
    const char **cells = ARENA_ARRAY(arena, const char *, (size_t)table->column_count);
    int64_t step = ceil_div(table->row_count * table->column_count, SAMPLED_CELLS);
    int64_t votes[2] = {0};
    for (int64_t row = 0; row < table->row_count; row += step) {
        csv_cells(table, row, cells);
        for (int i = 0; i < table->column_count; i++) {
            Quantity quantity;
            bool comma = quantity_parse(cells[i], ',', &quantity);
            votes[comma] += comma != quantity_parse(cells[i], '.', &quantity);
        }
    }
    table->decimal_comma |= votes[true] && !votes[false] && table->delimiter != ',';
    sheet->knows_decimal = table->decimal_comma || votes[false] ||
                           (table->delimiter != ';' && table->delimiter != CSV_NO_DELIMITER);
    Fields trained = cx->request->trained;
    for (int i = 0; !votes[false] && table->delimiter != ',' && i < trained.count; i++)
        table->decimal_comma |= trained.items[i].decimal_comma;
    sheet->knows_decimal |= table->decimal_comma || cx->spec->decimal != DECIMAL_AUTO;
    if (cx->spec->decimal != DECIMAL_AUTO)
        table->decimal_comma = cx->spec->decimal == DECIMAL_COMMA;
}

/* `predict` answers for a row of empty cells too, if it can fill them, so that its answers line up
 * with the rows. */
static void settle_blanks(const DataContext *cx, Arena *arena, Sheet *sheet)
{
    Csv *table = &sheet->csv;
    bool can_fill = false;
    VEC_EACH (field, cx->request->trained)
        can_fill |=
            field->column_count && strcmp(field->name, "y") != 0 && (field->fills || field->tokens);
    if (!table->row_count)
        return;
    csv_trim_blanks(table, table->header || table->title_rows ? table->rows[-1].line : 0);
    if (cx->predicts && can_fill && !cx->spec->series)
        csv_restore_blanks(arena, table);
}

bool sheet_read(const DataContext *cx, Arena *arena, const char *name, Bytes bytes, Sheet *sheet,
                Error *error)
{
    CsvOptions options = {.header = CSV_HEADER_ABSENT, .encoding = cx->spec->encoding};
    *sheet = (Sheet){0};
    if (lines_are_texts(cx, name, bytes)
            ? !lines_parse(cx, arena, name, bytes, &sheet->csv, error)
            : !csv_parse(arena, name, bytes, &options, &sheet->csv, error) ||
                  !find_header(cx, arena, &sheet->csv, error))
        return false;
    name_columns(arena, sheet);
    settle_decimal_mark(cx, arena, sheet);
    sheet->margins = margins_remove(arena, &sheet->csv, cx->request->trained);
    settle_blanks(cx, arena, sheet);
    return true;
}

bool sheet_scan(const DataContext *cx, Sheet *sheet)
{
    const Csv *table = &sheet->csv;
    if (table->title_rows)
        context_note(cx, "%s: passed over %d line%s of title", table->name, table->title_rows,
                     plural(table->title_rows));
    if (table->footnote_rows)
        context_note(cx, "%s: passed over %d line%s of notes at its end", table->name,
                     table->footnote_rows, plural(table->footnote_rows));
    if (!table->header && cx->spec->header == CSV_HEADER_AUTO)
        context_note(cx, "%s has no header; set data.header to true if its first row is one",
                     table->name);
    const Margins *margins = &sheet->margins;
    if (margins->units_line)
        context_note(cx, "%s:%" PRId64 ": passed over a row of units", table->name,
                     margins->units_line);
    if (margins->totals_line)
        context_note(cx, "%s:%" PRId64 ": passed over a row of totals", table->name,
                     margins->totals_line);
    if (margins->repeated_headers)
        context_note(cx, "%s: passed over %" PRId64 " repeat%s of the header", table->name,
                     margins->repeated_headers, plural(margins->repeated_headers));
    return scan_columns(cx, table, &sheet->columns);
}

const char *sheet_where(Arena *arena, const Sheet *sheet, int64_t row)
{
    return arena_format(arena, "%s:%" PRId64, sheet->csv.name, sheet->csv.rows[row].line);
}

const char *sheet_column_text(Arena *arena, const Sheet *sheet, int column)
{
    if (sheet->names && sheet->csv.header[column][0])
        return arena_format(arena, "'%.100s'", sheet->names[column]);
    return arena_format(arena, "%d", column);
}

const char *sheet_columns_text(Arena *arena, const Sheet *sheet, Columns columns)
{
    Names names = {0};
    VEC_EACH (column, columns)
        VEC_PUSH(arena, names, sheet_column_text(arena, sheet, *column));
    return arena_format(arena, "column%s %s", plural(names.count), names_text(arena, names));
}

const char *sheet_lacks_text(const DataContext *cx, const Sheet *sheet, const char *name)
{
    Arena *arena = cx->scratch;
    const Csv *table = &sheet->csv;
    if (!sheet->names)
        return arena_format(arena, "%s has no header, so no column is named '%s'; give its index",
                            table->name, name);
    if (cx->journal->problem_count >= MOST_SUGGESTIONS)
        return arena_format(arena, "%s has no column '%.100s'", table->name, name);
    Names names = {0};
    for (int i = 0; i < table->column_count; i++)
        VEC_PUSH(arena, names, *table->header[i] ? sheet->names[i] : "(unnamed)");
    const char *listed = arena_format(arena, ", only %s", names_text(arena, names));
    return arena_format(arena, "%s has no column '%.100s'%s%s", table->name, name,
                        cx->journal->problem_count ? "" : listed,
                        suggest(arena, name, names.items, names.count));
}
