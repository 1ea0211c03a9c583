/* The table is taken a stretch of rows at a time. First the threads share out its rows, parsing the
 * numbers and hashing the words. Then they share out its columns of words, to number those. */
#include "data/tables/scan.h"

#include "base/memory.h"
#include "data/numbering.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum { PROBE_ROWS = 64, STRETCH_CELLS = 1 << 16, JOBS_PER_THREAD = 4 };

/* A word of up to 7 bytes is its own key. The key of a longer one is a hash, with this bit set. */
static const uint64_t hashed = (uint64_t)1 << 63;

typedef struct {
    const char *text;
    uint64_t key;
} Word;

/* One column while it is being filled. With neither `numbers` nor `codes`, it is passed over. */
typedef struct {
    double *numbers;
    _Atomic bool has_gap;
    _Atomic bool has_word; /* so it is not numbers after all */

    int *codes;
    Word *stretch; /* its words in the rows at hand */
    Names words;
    Numbering seen;
    bool is_full; /* there was no memory for more words */
} Filling;

typedef struct {
    const Csv *table;
    StringList blanks;
    VEC(double)
    blank_numbers; /* those of the blanks that are numbers, so that -999 is -999.0 too */
    Filling *columns;
    VEC(int) word_columns;
    Arena *arenas;               /* one for each thread */
    int64_t first, end, per_job; /* the rows at hand */
} Scan;

/* A whole number past 2^53 stays a word, so that long codes are not rounded into one another. */
static bool is_plain(const char *cell, bool decimal_comma, double *value)
{
    return cell_number(cell, decimal_comma, value) &&
           (fabs(*value) < 0x1p53 || strpbrk(cell, ".,eE"));
}

static void raise_flag(_Atomic bool *flag)
{
    if (!atomic_load_explicit(flag, memory_order_relaxed))
        atomic_store_explicit(flag, true, memory_order_relaxed);
}

/* This and the next return the cell's end. */
static const char *put_number(Filling *column, const char *cell, bool decimal_comma, int64_t row)
{
    double *value = &column->numbers[row];
    const char *end = cell_short_number(cell, decimal_comma, value);
    if (end && fabs(*value) < 0x1p53)
        return end;
    if (!*cell || !is_plain(cell, decimal_comma, value)) {
        *value = NAN;
        raise_flag(cell_is_missing(cell) ? &column->has_gap : &column->has_word);
    }
    return cell + strlen(cell);
}

static const char *put_word(Word *word, const char *cell)
{
    size_t length = 0;
    uint64_t key = 0;
    for (; cell[length] && length < sizeof key; length++)
        key = key << 8 | (uint8_t)cell[length];
    if (length == sizeof key) {
        length = strlen(cell);
        key = numbering_hash(0, cell, length) | hashed;
    }
    *word = (Word){cell, key};
    return cell + length;
}

static bool is_blank(StringList blanks, const char *cell)
{
    for (int i = 0; i < blanks.count; i++)
        if (strcmp(cell, blanks.items[i]) == 0)
            return true;
    return false;
}

static void blank_out(const Scan *scan, Filling *column, int64_t row)
{
    VEC_EACH (blank, scan->blank_numbers) {
        if (column->numbers[row] == *blank) {
            column->numbers[row] = NAN;
            raise_flag(&column->has_gap);
        }
    }
}

static void parse_rows(void *context, int64_t job, int worker)
{
    (void)worker;
    const Scan *scan = context;
    const Csv *table = scan->table;
    int64_t first = scan->first + job * scan->per_job;
    for (int64_t row = first; row < min64(first + scan->per_job, scan->end); row++) {
        const char *cell = table->rows[row].cells;
        for (Filling *column = scan->columns; column < scan->columns + table->column_count;
             column++, cell++) {
            /* Moving to the cell's NUL skips it, or has it read below as an empty one. */
            if ((!column->numbers && !column->codes) || is_blank(scan->blanks, cell))
                cell += strlen(cell);
            if (column->numbers) {
                cell = put_number(column, cell, table->decimal_comma, row);
                blank_out(scan, column, row);
            } else if (column->codes) {
                cell = put_word(&column->stretch[row - scan->first], cell);
            }
        }
    }
}

/* -1 if there is no memory for it. */
static int code_of(Arena *arena, Filling *column, Word word)
{
    for (;; word.key = (word.key + 1) | hashed) {
        int code = numbering_add(&column->seen, word.key);
        if (code == column->words.count)
            VEC_PUSH(arena, column->words, word.text);
        else if (code >= 0 && word.key & hashed &&
                 strcmp(column->words.items[code], word.text) != 0)
            continue;
        return code;
    }
}

static void number_words(void *context, int64_t item, int worker)
{
    const Scan *scan = context;
    Filling *column = &scan->columns[scan->word_columns.items[item]];
    for (int64_t row = scan->first; row < scan->end && !column->is_full; row++) {
        column->codes[row] =
            code_of(&scan->arenas[worker], column, column->stretch[row - scan->first]);
        if (column->codes[row] < 0)
            column->is_full = true;
    }
}

typedef enum { KIND_NUMBERS, KIND_WORDS, KIND_DONE } Kind;

static bool allocate(const DataContext *cx, Scan *scan, const Kind *kinds, int64_t stretch)
{
    const Csv *table = scan->table;
    int64_t counts[KIND_DONE + 1] = {0};
    for (int i = 0; i < table->column_count; i++)
        counts[kinds[i]]++;
    int64_t rows = table->row_count;
    double *numbers = memory_take(cx->scratch, rows * counts[KIND_NUMBERS], sizeof(double),
                                  table->name, cx->error);
    int *codes =
        memory_take(cx->scratch, rows * counts[KIND_WORDS], sizeof(int), table->name, cx->error);
    if (!numbers || !codes)
        return false;
    scan->columns = ARENA_ARRAY(cx->scratch, Filling, (size_t)table->column_count);
    for (int i = 0; i < table->column_count; i++) {
        if (kinds[i] == KIND_NUMBERS) {
            scan->columns[i].numbers = numbers;
            numbers += rows;
        } else if (kinds[i] == KIND_WORDS) {
            scan->columns[i].codes = codes;
            scan->columns[i].stretch = ARENA_ARRAY(cx->scratch, Word, (size_t)stretch);
            codes += rows;
            VEC_PUSH(cx->scratch, scan->word_columns, i);
        }
    }
    return true;
}

/* Returns the kind that the column must be scanned as next. One with no number at all is words,
 * since its NA may be a category. */
static Kind finish(Arena *arena, const Filling *column, int64_t rows, Cells *cells)
{
    if (!column->numbers && !column->codes)
        return KIND_DONE;
    *cells =
        (Cells){rows, .numbers = column->numbers, .words = column->words, .codes = column->codes};
    if (column->codes)
        cells_count_uses(arena, cells);
    for (int64_t row = column->has_gap ? 0 : rows; column->numbers && row < rows; row++)
        cells->gaps += isnan(column->numbers[row]) != 0;
    return column->numbers && (column->has_word || cells->gaps == rows) ? KIND_WORDS : KIND_DONE;
}

static bool scan_once(const DataContext *cx, const Csv *table, Kind *kinds, Cells *cells)
{
    int threads = pool_size(cx->pool);
    int64_t jobs = (int64_t)threads * JOBS_PER_THREAD;
    Scan scan = {.table = table,
                 .blanks = cx->spec->missing_values,
                 .arenas = ARENA_ARRAY(cx->scratch, Arena, (size_t)threads),
                 .per_job = ceil_div(STRETCH_CELLS / JOBS_PER_THREAD, table->column_count)};
    for (int i = 0; i < scan.blanks.count; i++) {
        double number = 0;
        if (cell_number(scan.blanks.items[i], false, &number))
            VEC_PUSH(cx->scratch, scan.blank_numbers, number);
    }
    int64_t stretch = min64(jobs * scan.per_job, table->row_count);
    if (!allocate(cx, &scan, kinds, stretch))
        return false;
    for (; scan.first < table->row_count; scan.first = scan.end) {
        scan.end = min64(scan.first + stretch, table->row_count);
        pool_for(cx->pool, ceil_div(scan.end - scan.first, scan.per_job), parse_rows, &scan);
        pool_for(cx->pool, scan.word_columns.count, number_words, &scan);
    }
    for (int i = 0; i < threads; i++)
        arena_adopt(cx->scratch, &scan.arenas[i]);
    bool is_full = false;
    for (int i = 0; i < table->column_count; i++) {
        numbering_free(&scan.columns[i].seen);
        is_full |= scan.columns[i].is_full;
        if (!is_full)
            kinds[i] = finish(cx->scratch, &scan.columns[i], table->row_count, &cells[i]);
    }
    return !is_full ||
           context_fail(cx, "%s: its different words need more memory than is available",
                        table->name);
}

bool scan_columns(const DataContext *cx, const Csv *table, const Cells **columns)
{
    size_t count = (size_t)table->column_count;
    Cells *cells = ARENA_ARRAY(cx->scratch, Cells, count);
    Kind *kinds = ARENA_ARRAY(cx->scratch, Kind, count);
    const char **texts = ARENA_ARRAY(cx->scratch, const char *, count);
    *columns = cells;
    for (int64_t row = 0; row < min64(table->row_count, PROBE_ROWS); row++) {
        csv_cells(table, row, texts);
        double value = 0;
        for (size_t i = 0; i < count; i++)
            if (!is_plain(texts[i], table->decimal_comma, &value) && !cell_is_missing(texts[i]) &&
                !is_blank(cx->spec->missing_values, texts[i]))
                kinds[i] = KIND_WORDS;
    }
    if (!scan_once(cx, table, kinds, cells))
        return false;
    for (size_t i = 0; i < count; i++)
        if (kinds[i] != KIND_DONE)
            return scan_once(cx, table, kinds, cells);
    return true;
}
