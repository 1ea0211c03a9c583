/* A column with no values. */
#include "data/columns/column.h"

static Evidence empty_guess(const ColumnView *view)
{
    const Cells *cells = column_cells(view);
    return !view->is_target && cells->gaps == cells->count ? EVIDENCE_PURPOSE : EVIDENCE_NONE;
}

const ColumnType empty_column = {.name = "empty", .left_out = "empty", .guess = empty_guess};
