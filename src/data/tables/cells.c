#include "data/tables/cells.h"

#include "base/memory.h"
#include "base/table.h"
#include "data/field.h"
#include "data/numbering.h"

#include <math.h>
#include <string.h>

enum { PROBE_ROWS = 64 };

/* One column while it is being filled, with either numbers or codes. */
typedef struct {
    int index;
    Cells *cells;
    double *numbers;
    int *codes;
    Numbering seen;
    bool has_word; /* it was taken for numbers, and must be scanned again */
} Filling;

typedef VEC(Filling) Fillings;

typedef struct {
    Arena *arena;
    const Csv *table;
    StringList blanks;
    const char **row;
} Scan;

static void take_row(const Scan *scan, int64_t row)
{
    csv_cells(scan->table, row, scan->row);
    for (int k = 0; k < scan->blanks.count; k++)
        for (int i = 0; i < scan->table->column_count; i++)
            if (strcmp(scan->row[i], scan->blanks.items[k]) == 0)
                scan->row[i] = "";
}

/* A whole number past 2^53 stays a word, so that long codes are not rounded into one another. */
static bool is_plain(const char *cell, bool decimal_comma, double *value)
{
    return cell_number(cell, decimal_comma, value) &&
           (fabs(*value) < 0x1p53 || strpbrk(cell, ".,eE"));
}

static void put_number(Filling *column, const char *cell, bool decimal_comma, int64_t row)
{
    if (is_plain(cell, decimal_comma, &column->numbers[row]))
        return;
    column->numbers[row] = NAN;
    column->cells->gaps++;
    column->has_word |= !cell_is_missing(cell);
}

static bool put_word(Arena *arena, Filling *column, const char *cell, int64_t row)
{
    Names *words = &column->cells->words;
    for (uint64_t key = hash_bytes(0, cell, strlen(cell));; key++) {
        int code = numbering_add(&column->seen, key);
        if (code < 0)
            return false;
        if (code == words->count)
            VEC_PUSH(arena, *words, cell);
        column->codes[row] = code;
        if (strcmp(words->items[code], cell) == 0)
            return true;
    }
}

static void count_uses(Arena *arena, Cells *cells)
{
    int64_t *uses = ARENA_ARRAY(arena, int64_t, (size_t)cells->words.count);
    for (int64_t row = 0; row < cells->count; row++)
        uses[cells->codes[row]]++;
    cells->uses = uses;
    cells->gaps = 0;
    for (int i = 0; i < cells->words.count; i++)
        cells->gaps += cell_is_missing(cells->words.items[i]) ? uses[i] : 0;
}

static bool fill(const Scan *scan, Fillings numbers, Fillings words, Error *error)
{
    const Csv *table = scan->table;
    int64_t rows = table->row_count;
    double *values =
        memory_take(scan->arena, rows, numbers.count * (int64_t)sizeof(double), table->name, error);
    int *codes =
        memory_take(scan->arena, rows, words.count * (int64_t)sizeof(int), table->name, error);
    if (!values || !codes)
        return false;
    VEC_EACH (column, numbers) {
        column->numbers = values + (column - numbers.items) * rows;
        *column->cells = (Cells){.count = rows, .numbers = column->numbers};
    }
    VEC_EACH (column, words) {
        column->codes = codes + (column - words.items) * rows;
        *column->cells = (Cells){.count = rows, .codes = column->codes};
    }
    bool ok = true;
    for (int64_t row = 0; ok && row < rows; row++) {
        take_row(scan, row);
        VEC_EACH (column, numbers)
            put_number(column, scan->row[column->index], table->decimal_comma, row);
        VEC_EACH (column, words)
            ok = ok && put_word(scan->arena, column, scan->row[column->index], row);
    }
    VEC_EACH (column, words) {
        numbering_free(&column->seen);
        if (ok)
            count_uses(scan->arena, column->cells);
    }
    return ok ||
           error_set(error, STATUS_INPUT,
                     "%s: its different words need more memory than is available", table->name);
}

bool cells_scan(Arena *arena, const Csv *table, StringList blanks, const Cells **columns,
                Error *error)
{
    size_t count = (size_t)table->column_count;
    Scan scan = {arena, table, blanks, ARENA_ARRAY(arena, const char *, count)};
    Cells *cells = ARENA_ARRAY(arena, Cells, count);
    *columns = cells;
    bool *has_word = ARENA_ARRAY(arena, bool, count);
    for (int64_t row = 0; row < min64(table->row_count, PROBE_ROWS); row++) {
        take_row(&scan, row);
        double value = 0;
        for (size_t i = 0; i < count; i++)
            has_word[i] |= !is_plain(scan.row[i], table->decimal_comma, &value) &&
                           !cell_is_missing(scan.row[i]);
    }
    Fillings numbers = {0};
    Fillings words = {0};
    for (int i = 0; i < table->column_count; i++) {
        Fillings *list = has_word[i] ? &words : &numbers;
        VEC_PUSH(arena, *list, (Filling){.index = i, .cells = &cells[i]});
    }
    if (!fill(&scan, numbers, words, error))
        return false;
    /* A column with no number at all is words too, since its NA may be a category. */
    Fillings again = {0};
    VEC_EACH (column, numbers)
        if (column->has_word || column->cells->gaps == table->row_count)
            VEC_PUSH(arena, again, (Filling){.index = column->index, .cells = column->cells});
    return !again.count || fill(&scan, (Fillings){0}, again, error);
}

bool cells_spell(Arena *arena, Cells *cells, Error *error)
{
    if (!cells->numbers)
        return true;
    int *codes = memory_take(arena, cells->count, sizeof(int), "a column's words", error);
    if (!codes)
        return false;
    Cells spelt = {.count = cells->count, .codes = codes};
    Numbering seen = {0};
    bool ok = true;
    for (int64_t row = 0; ok && row < cells->count; row++) {
        double value = cells->numbers[row];
        codes[row] = numbering_add(&seen, numbering_key(value));
        ok = codes[row] >= 0;
        if (codes[row] == spelt.words.count)
            VEC_PUSH(arena, spelt.words, isnan(value) ? "" : label_of_number(arena, value, false));
    }
    numbering_free(&seen);
    if (!ok)
        return error_set(error, STATUS_INPUT,
                         "a column's different values need more memory than is available");
    count_uses(arena, &spelt);
    *cells = spelt;
    return true;
}

bool cells_evaluate(Arena *arena, Cells *cells, const double *values, Error *error)
{
    double *numbers = memory_take(arena, cells->count, sizeof(double), "a column's numbers", error);
    if (!numbers)
        return false;
    int64_t gaps = 0;
    for (int64_t row = 0; row < cells->count; row++) {
        numbers[row] = values[cells->codes[row]];
        gaps += isnan(numbers[row]) != 0;
    }
    *cells = (Cells){.count = cells->count, .gaps = gaps, .numbers = numbers};
    return true;
}

bool cells_is_gap(const Cells *cells, int64_t row)
{
    return cells->numbers ? isnan(cells->numbers[row])
                          : cell_is_missing(cells->words.items[cells->codes[row]]);
}

int64_t cells_find(const Cells *cells, int code)
{
    int64_t row = 0;
    while (cells->codes[row] != code)
        row++;
    return row;
}

int64_t cells_distinct(const Cells *cells)
{
    int64_t count = 0;
    VEC_EACH (word, cells->words)
        count += !cell_is_missing(*word);
    if (!cells->numbers)
        return count;
    /* Ids usually ascend, and then need no hashing. */
    for (count = 1; count < cells->count && cells->numbers[count] > cells->numbers[count - 1];)
        count++;
    if (count == cells->count)
        return count;
    Numbering seen = {0};
    for (int64_t row = 0; row < cells->count; row++)
        if (!isnan(cells->numbers[row]))
            numbering_add(&seen, numbering_key(cells->numbers[row]));
    count = seen.count;
    numbering_free(&seen);
    return count;
}

bool cells_are_whole(const Cells *cells)
{
    for (int64_t row = 0; cells->numbers && row < cells->count; row++)
        if (cells->numbers[row] > floor(cells->numbers[row]))
            return false;
    return cells->numbers != NULL;
}
