/* Names, addresses and free text: words that few rows share, and so teach nothing as categories. */
#include "data/columns/column.h"

static Evidence text_guess(const ColumnView *view)
{
    bool is_text =
        !view->is_target && !column_cells(view)->numbers && column_nearly_all_differ(view);
    return is_text ? EVIDENCE_VARIETY : EVIDENCE_NONE;
}

const ColumnType text_column = {
    .name = "text", .left_out = "text that nearly always differs", .guess = text_guess};
