/* A list of numbers in each cell, such as pixels "70 80 82" or an embedding "[0.1, -0.4]".
 * Fitted: their count, and one mean and spread for them all, by which they are standardised. */
#include "base/spread.h"
#include "data/columns/column.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH, MEAN, SPREAD, FITTED_COUNT };
enum { LEAST_GUESSED = 4, SAMPLED_CELLS = 1000 };

static const char between[] = " ,;[]()\r\n";

/* Moves past the next number. False at the cell's end, or at anything else. */
static bool take_number(const char **at, double *value)
{
    *at += strspn(*at, between);
    char *end = NULL;
    *value = strtod(*at, &end);
    if (end == *at || !isfinite(*value) || !strchr(between, *end))
        return false;
    *at = end;
    return true;
}

/* -1 if it holds anything but numbers. */
static int64_t length_of(const char *cell)
{
    int64_t length = 0;
    while (take_number(&cell, &(double){0}))
        length++;
    return *cell ? -1 : length;
}

static int64_t first_length(const Cells *cells)
{
    VEC_EACH (word, cells->words)
        if (!cell_is_missing(*word))
            return length_of(*word);
    return -1;
}

/* The first of some cells, `step` apart, that has another length; or -1. */
static int find_misfit(const Cells *cells, int64_t length, int step)
{
    for (int i = 0; i < cells->words.count; i += step)
        if (!cell_is_missing(cells->words.items[i]) && length_of(cells->words.items[i]) != length)
            return i;
    return -1;
}

static Evidence vector_guess(const ColumnView *view)
{
    const Cells *cells = column_cells(view);
    int64_t length = view->is_target ? -1 : first_length(cells);
    bool is_vector = length >= LEAST_GUESSED &&
                     find_misfit(cells, length, 1 + cells->words.count / SAMPLED_CELLS) < 0;
    return is_vector ? EVIDENCE_CONTENT : EVIDENCE_NONE;
}

static bool vector_read(const ColumnView *view, FieldColumn *column, bool is_first, Cells *cells)
{
    const DataContext *cx = view->cx;
    if (!cells_spell(cx->scratch, cells, cx->error))
        return false;
    if (is_first) {
        column->fitted = ARENA_ARRAY(cx->arena, double, FITTED_COUNT);
        column->fitted_count = FITTED_COUNT;
        column->fitted[LENGTH] = (double)clamp64(first_length(cells), 1, FIELD_MAX_SIZE);
    }
    int misfit = find_misfit(cells, (int64_t)column->fitted[LENGTH], 1);
    if (misfit >= 0)
        context_problem(cx, "%s: column %s holds '%.60s', which is not a list of %.0f numbers",
                        sheet_where(cx->scratch, view->sheet, cells_find(cells, misfit)),
                        sheet_column_text(cx->scratch, view->sheet, view->index),
                        cells->words.items[misfit], column->fitted[LENGTH]);
    return true;
}

static void vector_fit(const Fitting *fitting, FieldColumn *column)
{
    const Cells *cells = fitting->cells;
    Spread spread = {0};
    for (int64_t i = 0; i < fitting->rows.count; i += 1 + fitting->rows.count / SAMPLED_CELLS) {
        const char *at = cells->words.items[cells->codes[selection_at(fitting->rows, i)]];
        for (double value = 0; take_number(&at, &value);)
            spread_add(&spread, value);
    }
    column->fitted[MEAN] = spread.mean;
    column->fitted[SPREAD] = spread_scale(spread, 1);
}

static void vector_inherit(const FieldColumn *earlier, FieldColumn *column)
{
    column->fitted[MEAN] = earlier->fitted[MEAN];
    column->fitted[SPREAD] = earlier->fitted[SPREAD];
}

static int vector_width(const FieldColumn *column)
{
    const double *fitted = column->fitted;
    bool is_sound = column->fitted_count == FITTED_COUNT && fitted[LENGTH] >= 1 &&
                    fitted[LENGTH] <= FIELD_MAX_SIZE && fitted[SPREAD] > 0;
    return is_sound ? (int)fitted[LENGTH] : -1;
}

/* A missing cell stays zeros, which is the mean. */
static bool vector_encode(const FieldColumn *column, WordIndex *index, const char *word, float *out)
{
    (void)index;
    double value = 0;
    for (int i = 0; i < column->width && take_number(&word, &value); i++)
        out[i] = (float)((value - column->fitted[MEAN]) / column->fitted[SPREAD]);
    return true;
}

static Ramp vector_ramp(const FieldColumn *column, int index)
{
    return (Ramp){index, column->fitted[MEAN], .length = column->fitted[SPREAD]};
}

static const char *vector_describe(Arena *arena, const FieldColumn *column)
{
    return arena_format(arena, "%d numbers", column->width);
}

const ColumnType vector_column = {.name = "vector",
                                  .guess = vector_guess,
                                  .read = vector_read,
                                  .fit = vector_fit,
                                  .inherit = vector_inherit,
                                  .width = vector_width,
                                  .encode_word = vector_encode,
                                  .describe = vector_describe,
                                  .ramp = vector_ramp};
