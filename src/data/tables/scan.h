/* From a table's rows of text to its columns of cells, on all cores. */
#pragma once

#include "data/context.h"
#include "data/tables/cells.h"

/* Sets `columns` to an array with an item for each, in the scratch arena. A cell that holds one of
 * the config's `missing_values` is empty. */
bool scan_columns(const DataContext *cx, const Csv *table, const Cells **columns);
