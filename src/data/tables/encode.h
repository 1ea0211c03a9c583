/* From a field's typed columns to rows of floats. */
#pragma once

#include "data/source.h"

/* Fits the columns on the training samples, unless the field is trained, and makes each source of
 * SOURCE_COLUMNS an array. A gap becomes NaN, for gaps.h to fill. */
bool encode_columns(const DataContext *cx, FieldLoad *load, Selection train);
