/* Scoring a model on one split, for `eval` and `report`. */
#pragma once

#include "cli/load.h"
#include "train/confusion.h"

typedef struct {
    Experiment *experiment;
    SplitId split;
    Event event;                /* an eval event */
    const Confusion *confusion; /* NULL unless the model is a classifier */
} Scoring;

/* Scores the checkpoint or config that is the first operand. A `split` of -1 means test, or else
 * val. Call it only once, since it takes the invocation's device. */
bool scoring_run(Invocation *invocation, int split, Scoring *scoring, Error *error);
