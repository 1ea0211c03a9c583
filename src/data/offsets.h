/* Large numbers that differ little, such as 1700000000.25 and 1700000001.5, are the same in fp32.
 * Where they are to be standardised, one of them is taken off them all before they are rounded. */
#pragma once

#include "data/source.h"

/* These set the field's `offsets`, if it is not trained and some of its values need one: from its
 * first array, or from the cells of its columns, which make rows of `width` values. */
void offsets_fit_array(const DataContext *cx, const FieldLoad *load, const Array *array);
void offsets_fit_columns(const DataContext *cx, const FieldLoad *load, const Cells *cells,
                         int64_t width);
