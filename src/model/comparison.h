/* Metrics of a whole split. An AUC or an RMSE is no mean over samples, so a graph cannot sum it as
 * it does a loss. The graph gives each sample's predicted and actual values instead, and
 * src/metrics tallies them on the host. */
#pragma once

#include "ir/graph.h"

typedef enum {
    MEASURE_AUC,
    MEASURE_F1, /* which is also the Dice coefficient */
    MEASURE_PRECISION,
    MEASURE_RECALL,
    MEASURE_IOU,
    MEASURE_RMSE,
    MEASURE_R2,
    MEASURE_PERPLEXITY, /* `predicted` is a sample's cross-entropy, and `actual` its weight */
} Measure;

enum { EVERY_COLUMN = -1 };

/* A metric is found for each of `columns`, and then averaged over them. A column is a class, one of
 * several labels, or one of several quantities.
 *
 * Where the classes are `exclusive`, `actual` holds class indices, and so does `predicted`, but
 * that for the AUC it holds each class's logit. Otherwise both have the columns as their last axis,
 * and a label is 0 or 1. A negative label is void, and so is a quantity of NaN. A predicted NaN
 * makes the metric NaN. */
typedef struct {
    Measure measure;
    Value predicted, actual;
    int64_t columns;
    bool exclusive;
    int64_t only;      /* the one column that counts, or EVERY_COLUMN */
    const char *field; /* that `actual` is, or NULL */

    /* Set by the program. */
    const char *name;
    int place;                           /* among the values of a split's score */
    int predicted_output, actual_output; /* in the eval graph */
} Comparison;

typedef VEC(Comparison) Comparisons;
