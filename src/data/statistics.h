/* What is measured on the training split once its rows are made. */
#pragma once

#include "data/source.h"

/* Sets the mean and std of a field of values, and the class counts of labels, from the `count`
 * rows of the training split. */
bool statistics_fit(const DataContext *cx, const FieldLoad *load, int64_t count);
/* Measures the same again, of only the first lengths[row] steps of each row. */
bool statistics_refit(Arena *arena, Field *field, const void *values, int64_t count,
                      const float *lengths, Error *error);
/* Points out what would otherwise train badly with no word: classes that have no training sample,
 * and columns of very different sizes that are not standardised. */
void statistics_advise(const DataContext *cx, const FieldLoad *load, int64_t count);
