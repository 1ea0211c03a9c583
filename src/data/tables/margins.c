#include "data/tables/margins.h"

#include "base/numbers.h"
#include "data/tables/quantity.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { MOST_TITLE_ROWS = 50, ROWS_BELOW = 5 };

static const char **cells_of(Arena *arena, const Csv *table, int64_t row)
{
    const char **cells = ARENA_ARRAY(arena, const char *, (size_t)table->column_count);
    csv_cells(table, row, cells);
    return cells;
}

static bool is_number(const char *cell)
{
    Quantity quantity;
    return quantity_parse(cell, '.', &quantity) || quantity_parse(cell, ',', &quantity);
}

/* The words of a row, by what is in the rows below. */
typedef struct {
    int numbers, above_numbers, other_words;
} Heading;

static Heading judge_row(Arena *arena, const Csv *table, int64_t row)
{
    const char **cells = cells_of(arena, table, row);
    Heading heading = {0};
    for (int i = 0; i < table->column_count; i++)
        heading.numbers += is_number(cells[i]);
    int *lead = ARENA_ARRAY(arena, int, (size_t)table->column_count); /* of numbers over words */
    for (int64_t k = row + 1; !heading.numbers && k < min64(row + 1 + ROWS_BELOW, table->row_count);
         k++) {
        const char **below = cells_of(arena, table, k);
        for (int i = 0; i < table->column_count; i++)
            lead[i] += is_number(below[i]) ? 1 : quantity_is_blank(below[i]) ? 0 : -1;
    }
    for (int i = 0; i < table->column_count; i++)
        if (!quantity_is_blank(cells[i]))
            *(lead[i] > 0 ? &heading.above_numbers : &heading.other_words) += 1;
    return heading;
}

bool margins_has_only_names(Arena *arena, const Csv *table, int64_t row)
{
    Heading heading = judge_row(arena, table, row);
    return !heading.numbers && heading.above_numbers;
}

void margins_skip_above(Arena *arena, Csv *table)
{
    int row = 0;
    while (row < min64(MOST_TITLE_ROWS, table->row_count - 1) &&
           3 * table->rows[row].filled <= 2 * table->column_count)
        row++;
    if (!row || table->rows[row].filled < table->column_count - 1 ||
        !margins_has_only_names(arena, table, row))
        return;
    table->rows += row;
    table->row_count -= row;
    table->title_rows += row;
}

/* Dashes stand for "no unit", or rule the header off. */
static bool is_all_dashes(Arena *arena, const Csv *table, int64_t row)
{
    const char **cells = cells_of(arena, table, row);
    for (int i = 0; i < table->column_count; i++)
        if (cells[i][strspn(cells[i], "-")])
            return false;
    return row + 1 < table->row_count;
}

static bool starts_with_units(Arena *arena, const Csv *table)
{
    Heading heading = judge_row(arena, table, 0);
    return table->header && table->column_count > 1 && !heading.numbers &&
           (heading.above_numbers >= (heading.other_words ? 2 : 1) ||
            is_all_dashes(arena, table, 0));
}

/* pandas writes the name of its index on a line of its own, below a header of two rows. */
static bool starts_with_index_name(Arena *arena, const Csv *table)
{
    return table->row_count > 1 && table->rows[0].width == 1 && table->rows[1].width > 1 &&
           !strpbrk(cells_of(arena, table, 0)[0], "0123456789");
}

static bool is_category(Fields trained, const char *word)
{
    VEC_EACH (field, trained)
        for (int i = 0; i < field->column_count; i++)
            for (int k = 0; k < field->columns[i].words.count; k++)
                if (strcmp(field->columns[i].words.names[k], word) == 0)
                    return true;
    return false;
}

static bool says_total(const char *cell)
{
    static const char *const words[] = {"total", "grand total", "sum", "gesamt", "\u5408\u8ba1"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (strncasecmp(cell, words[i], strlen(words[i])) == 0 &&
            strlen(cell) <= strlen(words[i]) + 2)
            return true;
    return false;
}

/* It must say so, and some column must add up. */
static bool ends_with_totals(Arena *arena, const Csv *table, Fields trained)
{
    const char **last = cells_of(arena, table, table->row_count - 1);
    bool is_marked = false;
    for (int i = 0; i < table->column_count; i++)
        is_marked |= says_total(last[i]) && !is_category(trained, last[i]);
    if (!is_marked || table->row_count < 3)
        return false;
    char mark = table->decimal_comma ? ',' : '.';
    double *sums = ARENA_ARRAY(arena, double, (size_t)table->column_count);
    const char **cells = cells_of(arena, table, 0);
    Quantity quantity;
    for (int64_t row = 0; row < table->row_count - 1; row++) {
        csv_cells(table, row, cells);
        for (int i = 0; i < table->column_count; i++)
            sums[i] += quantity_parse(cells[i], mark, &quantity) ? quantity.value : 0;
    }
    for (int i = 0; i < table->column_count; i++)
        if (quantity_parse(last[i], mark, &quantity) &&
            fabs(quantity.value - sums[i]) < 1e-3 * fabs(sums[i]))
            return true;
    return false;
}

/* As when several files were joined. */
static int64_t remove_repeated_headers(Arena *arena, Csv *table)
{
    if (!table->header || table->column_count < 2 || is_number(table->header[0]))
        return 0;
    const char **cells = cells_of(arena, table, 0);
    int64_t kept = 1;
    for (int64_t row = 1; row < table->row_count; row++) {
        const char *start = table->rows[row].cells;
        bool may_repeat = *start == '\xef' || strcmp(start, table->header[0]) == 0;
        if (may_repeat)
            csv_cells(table, row, cells);
        if (!may_repeat || !csv_repeats_header(cells, table->header, table->column_count))
            table->rows[kept++] = table->rows[row];
    }
    int64_t removed = table->row_count - kept;
    table->row_count = kept;
    return removed;
}

Margins margins_remove(Arena *arena, Csv *table, Fields trained)
{
    Margins margins = {.repeated_headers = remove_repeated_headers(arena, table)};
    if (starts_with_units(arena, table)) {
        margins.units_line = table->rows++->line;
        table->row_count--;
    }
    if (margins.units_line && starts_with_index_name(arena, table)) {
        table->rows++;
        table->row_count--;
    }
    if (ends_with_totals(arena, table, trained))
        margins.totals_line = table->rows[--table->row_count].line;
    return margins;
}
