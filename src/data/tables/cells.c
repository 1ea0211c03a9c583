#include "data/tables/cells.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "data/field.h"
#include "data/numbering.h"

#include <math.h>

void cells_count_uses(Arena *arena, Cells *cells)
{
    int64_t *uses = ARENA_ARRAY(arena, int64_t, (size_t)cells->words.count);
    for (int64_t row = 0; row < cells->count; row++)
        uses[cells->codes[row]]++;
    cells->uses = uses;
    cells->gaps = 0;
    for (int i = 0; i < cells->words.count; i++)
        cells->gaps += cell_is_missing(cells->words.items[i]) ? uses[i] : 0;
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
    cells_count_uses(arena, &spelt);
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
    *cells =
        (Cells){.count = cells->count,
                .gaps = gaps,
                .numbers = numbers,
                .levels = arena_copy(arena, values, (size_t)cells->words.count * sizeof *values),
                .level_of = cells->codes,
                .level_count = cells->words.count};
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

double cells_mean_words(const Cells *cells)
{
    enum { SAMPLED_TEXTS = 1000 };
    int step = (int)ceil_div(cells->words.count, SAMPLED_TEXTS);
    int64_t texts = 0;
    double words = 0;
    for (int i = 0; i < cells->words.count; i += step, texts++) {
        words++;
        /* These bytes start Chinese and Japanese characters, of which a word has about two. */
        for (const uint8_t *at = (const uint8_t *)cells->words.items[i]; *at; at++)
            words += *at == ' ' ? 1 : *at >= 0xE3 && *at <= 0xE9 ? 0.5 : 0;
    }
    return texts ? words / (double)texts : 0;
}
