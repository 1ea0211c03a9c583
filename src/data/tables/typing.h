/* Giving each column of a field its type, and reading its cells as that type. */
#pragma once

#include "data/source.h"

/* Makes each table's source SOURCE_COLUMNS, or for labels, words or an array. Cells that cannot be
 * read are left as problems for the caller to check (context_check). */
bool typing_read(const DataContext *cx, FieldLoads loads);
