#include "formats/csv.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "formats/arff.h"
#include "formats/text_decode.h"

#include <inttypes.h>
#include <string.h>

enum { SAMPLED_ROWS = 10000, COMPARED_ROWS = 64, MOST_NAMED_ROWS = 10, DOS_END_OF_FILE = 0x1A };

/* At least as many as the lines that are not empty. */
static int64_t count_lines(const char *text)
{
    int64_t lines = 1;
    for (const char *at = strchr(text, '\n'); at; at = strchr(at + 1, '\n'))
        lines += at[1] != '\n';
    for (const char *at = strchr(text, '\r'); at; at = strchr(at + 1, '\r'))
        lines += at[1] != '\n' && at[1] != '\r';
    return lines;
}

/* A line that starts with '#' and is not shaped like a row. Above the first row, it may be the
 * header, which is decided later. */
static bool is_comment(const Csv *table, const CsvRow *row)
{
    if (row->cells[0] != '#')
        return false;
    if (row->filled == 1 && row->count < table->column_count)
        return true;
    bool below_top = table->row_count && table->rows[table->row_count - 1].cells[0] != '#';
    return below_top && table->delimiter == ' ' && !row->cells[1];
}

static bool scan_rows(Arena *arena, char *text, Csv *table, Error *error)
{
    CsvScanner scanner = csv_scan_start(text);
    table->delimiter = scanner.delimiter;
    table->column_count = scanner.columns;
    table->rows = memory_take(arena, count_lines(text), sizeof(CsvRow), table->name, error);
    if (!table->rows)
        return false;
    while (*scanner.at && (*scanner.at != DOS_END_OF_FILE || scanner.at[1])) {
        /* In a table of one column, this is how a missing value differs from an empty line. */
        bool is_quoted_gap = scanner.columns == 1 && strncmp(scanner.at, "\"\"", 2) == 0;
        CsvRow row = csv_scan_row(&scanner);
        if (scanner.open_quote)
            return error_set(error, STATUS_INPUT,
                             "%s:%" PRId64 ": a quote is never closed; put the whole cell in "
                             "quotes, and double any quote within it",
                             table->name, scanner.open_quote);
        if (row.count > CSV_MAX_COLUMNS)
            return error_set(error, STATUS_INPUT,
                             "%s:%" PRId64 ": the row is past the limit of 1,000,000 columns",
                             table->name, row.line);
        if ((row.filled || (is_quoted_gap && row.count == 1)) && !is_comment(table, &row))
            table->rows[table->row_count++] = row;
        else if (!row.filled && row.count == scanner.columns)
            VEC_PUSH(arena, table->blanks, row);
    }
    return true;
}

bool csv_has_row_names(const Csv *table)
{
    int64_t end = min64(table->row_count, COMPARED_ROWS);
    for (int64_t row = 1; row < end; row++) {
        const char *name = table->rows[row].cells;
        double value = 0;
        if (!*name || (cell_number(name, false, &value) && strchr(name, '.')))
            return false;
        for (int64_t other = 1; other < row; other++)
            if (strcmp(name, table->rows[other].cells) == 0)
                return false;
    }
    return end > 2;
}

/* R's write.table and pandas' to_string give the rows' names no cell in the header. */
static void name_first_column(Arena *arena, Csv *table, bool is_quoted)
{
    CsvRow *first = table->rows;
    if (first->count != table->column_count - 1 || !csv_has_row_names(table) ||
        first[1].width != table->column_count || cell_number(first->cells, false, &(double){0}))
        return;
    bool are_numbered = strcmp(first[1].cells, "1") == 0 && strcmp(first[2].cells, "2") == 0;
    if (!are_numbered && !is_quoted && table->row_count < COMPARED_ROWS / 4)
        return;
    Text cells = {.arena = arena};
    text_append(&cells, "", 1);
    const char *cell = first->cells;
    for (int i = 0; i < first->count; i++, cell += strlen(cell) + 1)
        text_append(&cells, cell, strlen(cell) + 1);
    *first = (CsvRow){cells.bytes, first->line, first->count + 1, first->filled, first->width + 1};
}

/* R quotes the header and the rows' names. Without that, a header of one name is a title. */
static bool starts_with_quoted_lines(const char *text)
{
    const char *end = text + strcspn(text, "\r\n");
    return *text == '"' && end[strspn(end, "\r\n")] == '"';
}

/* Below such a header is a row of data, and below a title is a header. */
static bool has_one_name(const Csv *table)
{
    if (table->column_count != 2 || table->row_count < 3 || table->rows[1].count != 2)
        return false;
    const char *cells[2];
    csv_cells(table, 1, cells);
    return strcmp(cells[0], "1") == 0 || cell_number(cells[1], false, &(double){0});
}

static bool refuse_ragged(Arena *arena, const Csv *table, int usual, Error *error)
{
    const CsvRow *first = NULL;
    Text others = {.arena = arena};
    int64_t count = 0;
    for (const CsvRow *row = table->rows; row < table->rows + table->row_count; row++) {
        if (row->width <= usual && row->count >= table->column_count)
            continue;
        if (!first)
            first = row;
        else if (++count <= MOST_NAMED_ROWS)
            text_printf(&others, "%s %" PRId64, count > 1 ? "," : "; also wrong: line", row->line);
    }
    if (count > MOST_NAMED_ROWS)
        text_printf(&others, " and %" PRId64 " more", count - MOST_NAMED_ROWS);
    return !first ||
           error_set(error, STATUS_INPUT,
                     "%s:%" PRId64 ": the row has %d cell%s, and the others have %d; %s%s",
                     table->name, first->line, first->count, first->count == 1 ? "" : "s", usual,
                     first->count > usual ? "quote any cell that holds the delimiter"
                                          : "complete it or remove it",
                     text_string(&others));
}

/* Delimiters at the ends of lines make empty columns, which do not count. */
static bool check_widths(Arena *arena, Csv *table, Error *error)
{
    int usual = table->column_count;
    table->column_count = 1;
    for (int64_t i = 0; i < table->row_count; i++)
        if (table->rows[i].width <= usual)
            table->column_count = (int)max64(table->column_count, table->rows[i].width);
    return refuse_ragged(arena, table, usual, error);
}

/* "1,5" and "0,125" are surely fractions, but "1,125" may have a thousands separator. */
static bool is_surely_fraction(const char *cell, char mark)
{
    const char *at = strchr(cell, mark);
    double value = 0;
    if (!at || !cell_number(cell, mark == ',', &value))
        return false;
    return strlen(at + 1) != 3 || (value > -1 && value < 1) || value >= 1000 || value <= -1000;
}

/* In rows from all over the table. */
static int64_t count_fractions(const Csv *table, char mark, const char **cells)
{
    int64_t count = 0;
    int64_t step = ceil_div(table->row_count, SAMPLED_ROWS);
    for (int64_t row = 0; row < table->row_count; row += step) {
        csv_cells(table, row, cells);
        for (int i = 0; i < table->column_count; i++)
            count += is_surely_fraction(cells[i], mark);
    }
    return count;
}

static bool has_decimal_commas(Arena *arena, const Csv *table)
{
    const char **cells = ARENA_ARRAY(arena, const char *, (size_t)table->column_count);
    int64_t commas = count_fractions(table, ',', cells);
    return commas && commas > count_fractions(table, '.', cells);
}

static bool no_rows(const Csv *table, Error *error)
{
    return error_set(error, STATUS_INPUT, "%s: the table has no rows of data", table->name);
}

/* These have commas or spaces between their values too, and would pass for tables of words. */
static bool check_not_records(const char *name, const char *text, Error *error)
{
    const char *object = text + strspn(text, "[ \t\r\n");
    bool is_json = *object == '{' && object[1 + strspn(object + 1, " \t\r\n")] == '"';
    const char *pair = text + strspn(text, "+-.0123456789");
    bool is_sparse = pair > text && strncmp(pair, " 1:", 3) == 0 &&
                     strncmp(pair + 1 + strcspn(pair + 1, " \n"), " 2:", 3) == 0;
    return (!is_json && !is_sparse) ||
           error_set(error, STATUS_INPUT, "%s: the file is %s, not a table; save it as CSV", name,
                     is_json ? "JSON" : "in LIBSVM's format");
}

bool csv_parse(Arena *arena, const char *name, Bytes bytes, const CsvOptions *options, Csv *table,
               Error *error)
{
    *table = (Csv){.name = name};
    char *text = NULL;
    if (!text_decode(arena, name, bytes, options->encoding, &text, error) ||
        !check_not_records(name, text, error) ||
        (arff_is_text(text) && !arff_to_csv(arena, name, &text, error)))
        return false;
    bool is_quoted = starts_with_quoted_lines(text);
    if (!scan_rows(arena, text, table, error))
        return false;
    if (is_quoted && has_one_name(table))
        name_first_column(arena, table, is_quoted);
    csv_skip_titles(table);
    csv_skip_footnotes(table);
    if (!table->row_count)
        return no_rows(table, error);
    name_first_column(arena, table, is_quoted);
    if (!check_widths(arena, table, error) || !csv_find_header(arena, options, table, error))
        return false;
    if (!table->row_count)
        return no_rows(table, error);
    table->decimal_comma = has_decimal_commas(arena, table);
    return true;
}

void csv_trim_blanks(Csv *table, int64_t above)
{
    /* In a table of one column a blank is an empty line, which may also space a file out. */
    bool is_spaced = table->column_count == 1;
    int64_t below = table->rows[table->row_count - 1].line;
    for (int64_t i = above ? 0 : 1; is_spaced && i < table->row_count; i++)
        is_spaced = table->rows[i].line - (i ? table->rows[i - 1].line : above) > 1;
    int count = 0;
    VEC_EACH (blank, table->blanks)
        if (!is_spaced && blank->line > above && blank->line < below)
            table->blanks.items[count++] = *blank;
    table->blanks.count = count;
}

int64_t csv_place(const Csv *table, int64_t row)
{
    int low = 0;
    for (int high = table->blanks.count; low < high;) {
        int middle = low + (high - low) / 2;
        if (table->blanks.items[middle].line < table->rows[row].line)
            low = middle + 1;
        else
            high = middle;
    }
    return row + low;
}

void csv_restore_blanks(Arena *arena, Csv *table)
{
    if (!table->blanks.count)
        return;
    int64_t count = table->row_count + table->blanks.count;
    CsvRow *rows = ARENA_ARRAY(arena, CsvRow, (size_t)count);
    for (int64_t row = 0; row < table->row_count; row++)
        rows[csv_place(table, row)] = table->rows[row];
    for (int64_t row = 0, blank = 0; row < count; row++)
        if (!rows[row].cells)
            rows[row] = table->blanks.items[blank++];
    table->rows = rows;
    table->row_count = count;
    table->blanks.count = 0;
}

void csv_cells(const Csv *table, int64_t row, const char **cells)
{
    const char *cell = table->rows[row].cells;
    for (int i = 0; i < table->column_count; i++, cell += strlen(cell) + 1)
        cells[i] = cell;
}
