/* Finding a field's known columns in another table: by name if both have names, else by place. */
#pragma once

#include "data/tables/sheet.h"

/* One for each of the field's columns. It is -1 if the table lacks that column. `is_shared` says
 * that other fields come from the table too. */
Columns match_columns(const DataContext *cx, const Field *field, const Sheet *sheet,
                      bool is_shared);
/* Records the problem that a table lacks a column. */
void match_refuse(const DataContext *cx, const Field *field, const FieldColumn *known,
                  const Sheet *sheet);
/* Whether the table has no values for the field. The training table had `width` columns. */
bool match_lacks(const DataContext *cx, const Field *field, const Sheet *sheet, int64_t width);
