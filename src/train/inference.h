/* Running one output of a program over samples. */
#pragma once

#include "train/session.h"

typedef struct {
    const Experiment *experiment;
    const Prediction *prediction;
    const float *state;
    Split inputs;  /* with no rows if the output reads no field */
    int64_t draws; /* for each input */
} Inference;

/* Loads the back end, and gives inputs.count * draws rows, an input's draws together. A target that
 * was standardised is in its own units again. It all lives in the experiment's arena. */
bool inference_run(const Inference *inference, Backend *backend, float **values, Error *error);
