/* A column with no values. */
#include "data/columns/column.h"

/* A spreadsheet saves a column for the few cells that have strayed beyond the header's names. */
static Evidence empty_guess(const ColumnView *view)
{
    const Cells *cells = column_cells(view);
    bool is_unnamed = view->sheet->names && !view->sheet->csv.header[view->index][0];
    int64_t strays = is_unnamed ? cells->count / 20 : 0;
    return !view->is_target && cells->count - cells->gaps <= strays ? EVIDENCE_PURPOSE
                                                                    : EVIDENCE_NONE;
}

const ColumnType empty_column = {.name = "empty", .left_out = "empty", .guess = empty_guess};
