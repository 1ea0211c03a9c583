/* Yes or no, as 1 or 0. It is guessed for the columns of a multi-label or one-hot target. */
#include "data/columns/column.h"

#include <math.h>

static Evidence boolean_guess(const ColumnView *view)
{
    const Cells *cells = column_cells(view);
    if (!view->is_target || view->is_alone || cells->numbers)
        return EVIDENCE_NONE;
    VEC_EACH (word, cells->words)
        if (word_truth(*word) < 0 && !cell_is_missing(*word))
            return EVIDENCE_NONE;
    return EVIDENCE_CONTENT;
}

static bool boolean_read(const ColumnView *view, FieldColumn *column, bool is_first, Cells *cells)
{
    (void)column;
    (void)is_first;
    const DataContext *cx = view->cx;
    if (!cells_spell(cx->scratch, cells, cx->error))
        return false;
    double *values = ARENA_ARRAY(cx->scratch, double, (size_t)cells->words.count);
    bool is_sound = true;
    for (int i = 0; i < cells->words.count; i++) {
        const char *word = cells->words.items[i];
        values[i] = cell_is_missing(word) ? NAN : (double)word_truth(word);
        if (values[i] < 0 && is_sound)
            context_problem(cx, "%s: column %s holds '%.60s', which is neither true nor false",
                            sheet_where(cx->scratch, view->sheet, cells_find(cells, i)),
                            sheet_column_text(cx->scratch, view->sheet, view->index), word);
        is_sound &= !(values[i] < 0);
    }
    return cells_evaluate(cx->scratch, cells, values, cx->error);
}

static int boolean_width(const FieldColumn *column)
{
    (void)column;
    return 1;
}

const ColumnType boolean_column = {
    .name = "boolean", .guess = boolean_guess, .read = boolean_read, .width = boolean_width};
