/* Running one output of a program over samples. */
#pragma once

#include "train/session.h"

typedef struct {
    const Experiment *experiment;
    const Prediction *prediction;
    const float *state;
    Split inputs;  /* with no rows if the output reads no field */
    int64_t draws; /* for each input */

    /* Set by inference_open. */
    Backend *backend;
    Run run;
    int64_t batches_at_once;
    float *values;
} Inference;

/* Consecutive rows of the output, as the network gives them. Row r of the whole is draw r % draws
 * of input r / draws. */
typedef struct {
    int64_t first, count;
    const float *values;
} OutputRows;

/* Loads the back end. It all lives in the experiment's arena, and must not move. */
bool inference_open(Inference *inference, Backend *backend, Error *error);
/* Computes the next few megabytes of rows, which last until the next call. At the end there are
 * none. */
bool inference_next(Inference *inference, OutputRows *rows, Error *error);
