/* Inputs and labels in two tables, which a column of ids ties together. */
#pragma once

#include "data/tables/sheet.h"

/* If both start with a column of the same name, which tells the rows of `sheet` apart, gives
 * that table a row for each of `inputs`, in their order. Call it before sheet_scan. */
bool join_by_id(const DataContext *cx, const Csv *inputs, Sheet *sheet);
