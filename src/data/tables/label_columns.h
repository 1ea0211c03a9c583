/* Columns that hold labels. They are numbered as the labels of any other file are, in labels.h. */
#pragma once

#include "data/columns/column.h"
#include "data/source.h"

/* The type to read a column of labels as. */
const ColumnType *label_column_type(const FieldLoad *load, const FieldColumn *column,
                                    const ColumnView *view);
/* If the field is labels, or may turn out to be, makes the source's columns words or an array of
 * doubles, so that "1.0" and "1" are one label and long codes stay apart. */
bool label_columns_take(const DataContext *cx, const FieldLoad *load, Source *source);
