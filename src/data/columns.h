/* Taking a field's columns out of tables and arrays. */
#pragma once

#include "data/loader.h"

/* Whether a table that stands for a whole split has that field. */
bool columns_give_field(Loader *loader, const Csv *table, const char *field);

/* Turns each table source into an array, words or image paths, and applies `column` to arrays. A
 * missing number becomes NaN, unless the config makes that an error. */
bool columns_select(Loader *loader, FieldLoad *load);
