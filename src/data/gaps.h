/* Missing values: empty cells in tables, NaN in arrays, and NULL among strings. */
#pragma once

#include "data/source.h"

/* For each split, a bit for each element of a field's rows, set if it was a gap; or NULL. */
typedef struct Gaps {
    const uint8_t *bits[SPLIT_COUNT];
} Gaps;

typedef enum { GAPS_REFUSE, GAPS_DROP, GAPS_FILL } GapAction;

/* What `data.missing` means for the gaps of one source. Labels and targets are never guessed. */
GapAction gaps_action(const DataContext *cx, const FieldLoad *load, const Source *source);

/* Records a problem for each column of a table whose gaps are refused. */
void gaps_refuse(const DataContext *cx, FieldLoads loads);
/* Takes the samples that are to be dropped out of every source of their split, and counts aloud
 * those and the cells that will be filled. Each source needs its `first`. */
bool gaps_drop(const DataContext *cx, FieldLoads loads);
/* Measures the fills on the training rows, unless they are known or inherited, and puts them in the
 * gaps. `counts` has the number of rows in each split. */
bool gaps_fill(const DataContext *cx, FieldLoad *load, const int64_t *counts);
/* Measures the fills again, of only the first lengths[row] steps of each training row. The field,
 * whose place among the fields is `index`, gets new rows in `splits` if it had gaps. */
bool gaps_refill(Arena *arena, Field *field, int index, const float *lengths, Split *splits,
                 Error *error);
