/* Running one output of a program over samples. */
#pragma once

#include "train/input_groups.h"
#include "train/session.h"

/* Consecutive rows of the output, as the network gives them. Row r of the whole is draw r % draws
 * of input r / draws. */
typedef struct {
    int64_t first, count;
    const float *values;
} OutputRows;

/* The output for one group of the inputs. */
typedef struct {
    Run run;
    int64_t batches_at_once;
    float *values;
    OutputRows held; /* computed, and not yet given */
} GroupStream;

typedef struct {
    const Experiment *experiment;
    const Prediction *prediction;
    const float *state;
    Split inputs;  /* with no rows if the output reads no field */
    int64_t draws; /* for each input */

    /* Set by inference_open. */
    Backend *backend;
    InputGroups groups; /* whose `shape` is that of the rows */
    GroupStream *streams;
    int64_t texts_taken;
    float *padded; /* one text's steps, and zeros after them */
} Inference;

/* Loads the back end. It all lives in the experiment's arena, and must not move. */
bool inference_open(Inference *inference, Backend *backend, Error *error);
/* Computes the next few megabytes of rows, which last until the next call. At the end there are
 * none. */
bool inference_next(Inference *inference, OutputRows *rows, Error *error);
