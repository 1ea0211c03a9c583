/* Telling a table's title, header and footnotes from its data. */
#include "formats/csv.h"

#include "base/numbers.h"
#include "base/suggest.h"
#include "formats/picture.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { PROBE_ROWS = 100, LEAST_AXIS_ROWS = 10 };

static bool read_number(const char *cell, double *value)
{
    return cell_number(cell, false, value) || cell_number(cell, true, value);
}

static bool is_number(const char *cell)
{
    return read_number(cell, &(double){0});
}

static bool is_title(const Csv *table, const CsvRow *row)
{
    bool sparse = row->filled == 1 ||
                  (row->count < table->column_count && 2 * row->filled <= table->column_count);
    bool remark = row->cells[0] == '#' && row->count != table->column_count;
    return remark || (table->column_count > 1 && sparse && row->cells[0] && !is_number(row->cells));
}

/* numpy.savetxt puts "# " before the header, which between spaces makes a cell of its own. */
static void drop_header_mark(const Csv *table, CsvRow *row)
{
    if (table->delimiter == ' ' && row->count == table->column_count + 1 &&
        strcmp(row->cells, "#") == 0)
        *row = (CsvRow){row->cells + sizeof "#", row->line, row->count - 1, row->filled - 1,
                        row->width - 1};
}

static bool is_code_fence(const CsvRow *row)
{
    return row->filled == 1 && strncmp(row->cells, "```", 3) == 0;
}

void csv_skip_titles(Csv *table)
{
    /* As when the table was copied from a README. */
    if (table->row_count > 2 && is_code_fence(table->rows) &&
        is_code_fence(&table->rows[table->row_count - 1])) {
        table->rows++;
        table->row_count -= 2;
    }
    for (; table->row_count > 1; table->row_count--) {
        if (table->rows[1].cells[0] != '#')
            drop_header_mark(table, table->rows);
        if (!is_title(table, table->rows))
            return;
        table->rows++;
        table->title_rows++;
    }
}

/* One cell of words, in a row that has no others. */
static bool is_remark(const CsvRow *row)
{
    return row->width == 1 && strchr(row->cells, ' ') && !is_number(row->cells) &&
           strpbrk(row->cells, "aeiou");
}

/* A remark could also be the start of a row that was cut off, or a text without its label. It is
 * neither if the first column is numbers, or if an empty line sets it apart and it reads like
 * "Source: X". */
void csv_skip_footnotes(Csv *table)
{
    int64_t end = table->row_count;
    while (end > 1 && is_remark(&table->rows[end - 1]))
        end--;
    if (end == table->row_count || end < 2 || table->column_count < 2)
        return;
    const CsvRow *last = &table->rows[end - 1];
    bool is_apart = last[1].line - last->line > last->line - last[-1].line &&
                    strpbrk(last[1].cells, ":(") && table->column_count > 2;
    if (is_apart || is_number(last->cells)) {
        table->footnote_rows = (int)min64(table->row_count - end, INT32_MAX);
        table->row_count = end;
    }
}

/* What the rows below the first say of one column. */
typedef struct {
    int numbers, words;
    int fractions;      /* of the numbers, those with a decimal point */
    int dates;          /* of the words, those that start with a digit */
    double least, most; /* of its plain numbers */
    bool repeats_first; /* the word in the first row comes again */
    bool is_value;      /* and in a row that is no copy of the first */
} Evidence;

bool csv_repeats_header(const char **cells, const char **header, int count)
{
    /* A file that was joined to another still starts with its byte order mark. */
    const char *first =
        cells[0] + (strncmp(cells[0], "\ufeff", strlen("\ufeff")) ? 0 : strlen("\ufeff"));
    for (int i = 0; i < count; i++)
        if (strcmp(i ? cells[i] : first, header[i]) != 0)
            return false;
    return true;
}

/* A copy of the whole first row says nothing, since files that were joined repeat their header. */
static Evidence *gather_evidence(Arena *arena, const Csv *table, const char **first)
{
    Evidence *evidence = ARENA_ARRAY(arena, Evidence, (size_t)table->column_count);
    const char **cells = ARENA_ARRAY(arena, const char *, (size_t)table->column_count);
    for (int i = 0; i < table->column_count; i++)
        evidence[i].least = evidence[i].most = NAN;
    for (int64_t row = 1; row < min64(table->row_count, PROBE_ROWS); row++) {
        csv_cells(table, row, cells);
        bool is_copy = csv_repeats_header(cells, first, table->column_count);
        for (int i = 0; i < table->column_count; i++) {
            Evidence *column = &evidence[i];
            double value = 0;
            if (read_number(cells[i], &value)) {
                column->least = fmin(column->least, value);
                column->most = fmax(column->most, value);
            }
            bool number = is_number(cells[i]) || cell_resembles_number(cells[i]);
            bool repeats = !number && strcmp(cells[i], first[i]) == 0;
            column->numbers += number;
            column->words += !number && !cell_is_missing(cells[i]);
            column->fractions += number && strchr(cells[i], '.');
            column->dates += !number && isdigit((unsigned char)*cells[i]);
            column->repeats_first |= repeats;
            column->is_value |= repeats && !is_copy;
        }
    }
    return evidence;
}

static bool is_far(const Evidence *column, double value)
{
    double range = column->most - column->least;
    return value < column->least - range || value > column->most + range;
}

/* Years and wavelengths name columns too. They rise or fall along the row, and are far from the
 * numbers below them. */
static bool is_axis(const Csv *table, const char **first, const Evidence *evidence)
{
    int numbers = 0;
    int rises = 0;
    int falls = 0;
    int far = 0;
    double before = NAN;
    for (int i = 0; i < table->column_count; i++) {
        const Evidence *column = &evidence[i];
        double value = 0;
        if (column->is_value && !cell_is_missing(first[i]))
            return false;
        if (!read_number(first[i], &value))
            continue;
        numbers++;
        rises += value > before;
        falls += value < before;
        far += is_far(column, value);
        before = value;
    }
    return table->row_count > LEAST_AXIS_ROWS && numbers >= 3 &&
           max64(rises, falls) == numbers - 1 && 4 * far > 3 * numbers;
}

/* Whether the columns before `count` are an index of pandas, by their cells in the first row: an
 * empty one above a column that is full of names or whole numbers, or a word above dates. */
static bool heads_index(const Csv *table, const char **first, const Evidence *evidence, int count)
{
    int64_t rows = min64(table->row_count, PROBE_ROWS) - 1;
    int unnamed = 0;
    for (int i = 0; i < count; i++) {
        const Evidence *column = &evidence[i];
        if (column->dates == rows && !strpbrk(first[i], "0123456789"))
            return true;
        unnamed += !*first[i] && column->numbers + column->words == rows && !column->fractions;
    }
    if (!count || unnamed < count)
        return false;
    bool counts_rows = strcmp(table->rows[1].cells, "0") == 0;
    return count > 1 || evidence[0].words ||
           (csv_has_row_names(table) && (counts_rows || rows >= LEAST_AXIS_ROWS));
}

/* pandas numbers columns that have no names from 0. A row of data may end in 0 or in 0,1 too, so
 * these take more evidence: an index before them, or columns that hold nothing near them. */
static bool numbers_few_columns(const Csv *table, const char **first, const Evidence *evidence,
                                int count)
{
    int index = table->column_count - count;
    int far = 0;
    for (int i = 0; i < count; i++) {
        if (!is_number(first[index + i]))
            return false;
        far += is_far(&evidence[index + i], i);
    }
    return heads_index(table, first, evidence, index) ||
           (far > 1 && table->row_count > LEAST_AXIS_ROWS);
}

static bool holds_expected_name(const Csv *table, const char **first, Names expected)
{
    for (int k = 0; k < expected.count && k < PROBE_ROWS; k++)
        for (int i = 0; i < table->column_count; i++)
            if (*first[i] && words_alike(first[i], expected.items[k]))
                return true;
    return false;
}

/* A word above numbers is a name, unless it is a slip in a row that is otherwise numbers. Numbers
 * are names only if they count up, as years do, and the columns that pandas numbers from 0. */
static bool looks_like_header(Arena *arena, const Csv *table, const char **first)
{
    const Evidence *evidence = gather_evidence(arena, table, first);
    int names = 0;
    int numbers = 0;
    double start = 0;
    bool counting = true;
    bool like_data = false;
    for (int i = 0; i < table->column_count; i++) {
        double value = 0;
        if (is_number(first[i]) || cell_resembles_number(first[i])) {
            counting &= cell_number(first[i], false, &value) && !strchr(first[i], '.');
            start = numbers ? start : value;
            counting &= value == start + numbers++;
        } else if (!cell_is_missing(first[i])) {
            names += evidence[i].numbers > evidence[i].words && !evidence[i].is_value;
            like_data |= evidence[i].repeats_first || picture_name(first[i]);
        }
    }
    if (is_axis(table, first, evidence))
        return true;
    if (names)
        return names > numbers || (counting && (numbers > 1 || start == 0));
    if (like_data || !numbers)
        return !like_data;
    return counting && start == 0 && table->row_count > 1 &&
           (numbers >= 3 || numbers_few_columns(table, first, evidence, numbers));
}

static void take_header(Arena *arena, Csv *table)
{
    table->header = ARENA_ARRAY(arena, const char *, (size_t)table->column_count);
    csv_cells(table, 0, table->header);
    if (strncmp(table->header[0], "# ", 2) == 0) /* as numpy.savetxt writes a header */
        table->header[0] += 2;
    table->rows++;
    table->row_count--;
}

bool csv_find_header(Arena *arena, const CsvOptions *options, Csv *table, Error *error)
{
    const char **first = ARENA_ARRAY(arena, const char *, (size_t)table->column_count);
    csv_cells(table, 0, first);
    bool guess = options->header == CSV_HEADER_AUTO;
    if (guess ? holds_expected_name(table, first, options->expected) ||
                    looks_like_header(arena, table, first)
              : options->header == CSV_HEADER_PRESENT) {
        take_header(arena, table);
    } else if (guess && table->title_rows && table->delimiter == ',' && table->column_count == 2 &&
               is_number(first[0]) && is_number(first[1])) {
        return error_set(error, STATUS_INPUT,
                         "%s:%" PRId64 ": this may be two columns, or one with decimal commas; "
                         "name both columns, or use decimal points",
                         table->name, table->rows[0].line);
    }
    return true;
}
