/* Dividing a timeline among the splits, and choosing the windows of each. */
#pragma once

#include "data/series/timeline.h"

/* The steps of one split, and its windows over them. */
typedef struct {
    Timeline timeline;
    VEC(int64_t) starts;
    int64_t dropped; /* windows, for their gaps */
    int64_t longest; /* of its series, in steps */
} Stretch;

/* Split s forecasts the times from bounds[s] up to bounds[s + 1], by `splits` or `holdout`. */
bool windows_divide(const DataContext *cx, const char *name, Timeline timeline,
                    double bounds[SPLIT_COUNT + 1]);

/* The windows whose targets are all at times from `from` up to `to`. They may look back further.
 * `lacks` tells the table's rows that have no target. */
Stretch windows_between(const DataContext *cx, Timeline timeline, const bool *lacks, double from,
                        double to);
/* For `predict`: every look-back, with those that end a series last. `endings` counts those.
 * A series ends before any last rows that `is_unknown` marks; it may be NULL. */
Stretch windows_to_predict(const DataContext *cx, Timeline timeline, const bool *is_unknown,
                           int64_t *endings);
