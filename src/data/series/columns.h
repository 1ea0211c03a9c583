/* The columns of a time series: which are inputs and targets, and what fills their empty cells. */
#pragma once

#include "data/series/timeline.h"

/* One table of a series, on its way through a load. */
typedef struct {
    Source *source;
    Keys keys;
    Timeline timeline;
    bool *lacks; /* for each row, whether it cannot be a target */
    /* In `predict`, for each row, whether all the targets that are also inputs are empty there.
     * NULL if none is an input. */
    bool *is_unknown;
} SeriesTable;

typedef VEC(SeriesTable) SeriesTables;

/* Declares x and y with the shape of one step, and picks, types and reads their columns. An empty
 * number then has the value of the step before it, if its series has one. */
bool series_columns_read(const DataContext *cx, SeriesTables tables, FieldLoads *loads);
