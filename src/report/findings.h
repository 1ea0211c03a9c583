/* What running a trained model over one split has shown. */
#pragma once

#include "metrics/roc.h"
#include "train/confusion.h"

enum {
    FINDINGS_CURVES = 8,
    FINDINGS_SCATTERS = 6,
    FINDINGS_POINTS = 1500,
    FINDINGS_MASKS = 6,
    FINDINGS_FORECASTS = 6
};

/* Of one class against the rest, or of one among several labels. */
typedef struct {
    const char *name;
    double area;
    RocCurve curve;
} ClassRoc;

typedef struct {
    double actual, predicted;
} Pair;

/* One column of a numeric target in its own units, for samples spread evenly through the split. */
typedef struct {
    const char *name;
    VEC(Pair) pairs; /* only the finite */
} Scatter;

/* One column in one window of a time series, in its own units. */
typedef struct {
    const char *name;
    int64_t sample;
    int past, horizon; /* the steps that are shown of the look-back, and those after it */
    double *actual;    /* for both */
    double *predicted; /* for the second */
} Forecast;

typedef struct {
    int64_t sample;
    double accuracy;      /* over its pixels that are not void */
    const int *predicted; /* a class for each pixel */
} MaskExample;

typedef struct {
    const ClassCounts *counts; /* of pixels, for each class */
    VEC(MaskExample) examples; /* spread evenly from the best sample to the worst */
} Masks;

/* {0} if there is nothing to show. Each kind of model fills its own members. */
typedef struct {
    const char *failure; /* why the model could not be run, or NULL */
    const Dataset *dataset;
    SplitId split;
    const Field *target;
    const void *actual; /* the target's rows in that split */

    const Confusion *confusion;
    VEC(ClassRoc) rocs;
    VEC(Scatter) scatters;
    VEC(Forecast) forecasts;
    Masks masks;
} Findings;

/* The first output that gives classes, labels, quantities, a forecast or a mask for a field; or
 * NULL. */
const Prediction *findings_subject(const Experiment *experiment);
/* Runs the session's prediction, which is such an output, over a split that it scores. */
bool findings_gather(Session *session, Arena *arena, SplitId split, Findings *findings,
                     Error *error);
