/* Text that its field reads as a sequence of tokens. data/tables/text_field.c encodes it. */
#include "data/columns/column.h"

/* An empty text is a text like any other, and "NA" or "?" may be all that someone wrote. */
static bool tokens_read(const ColumnView *view, FieldColumn *column, bool is_first, Cells *cells)
{
    (void)column;
    (void)is_first;
    bool ok = cells_spell(view->cx->scratch, cells, view->cx->error);
    cells->gaps = 0;
    return ok;
}

static int tokens_width(const FieldColumn *column)
{
    (void)column;
    return 1;
}

const ColumnType tokens_column = {.name = "tokens", .read = tokens_read, .width = tokens_width};
