/* Missing values: empty cells in tables, NaN in arrays, and NULL among strings. */
#pragma once

#include "data/source.h"

typedef enum { GAPS_REFUSE, GAPS_DROP, GAPS_FILL } GapAction;

/* What `data.missing` means for the gaps of one source. Labels and targets are never guessed. */
GapAction gaps_action(const DataContext *cx, const FieldLoad *load, const Source *source);

/* Records a problem for each column of a table whose gaps are refused. */
void gaps_refuse(const DataContext *cx, FieldLoads loads);
/* Takes the samples that are to be dropped out of every source of their split, and counts aloud
 * those and the cells that will be filled. Each source needs its `first`. */
bool gaps_drop(const DataContext *cx, FieldLoads loads);
/* Measures the fills on the training rows, unless they are known, and puts them in the gaps.
 * `counts` has the number of rows in each split. */
bool gaps_fill(const DataContext *cx, FieldLoad *load, const int64_t *counts);
