/* A score on rows that were also trained on says too much for the model, so they are counted. */
#pragma once

#include "data/source.h"

/* Notes how many rows of `val` and of `test` are in `train` too. It looks only at tables and
 * matrices, and `counts` has the number of rows in each split. */
void overlap_note(const DataContext *cx, FieldLoads loads, const int64_t *counts);
