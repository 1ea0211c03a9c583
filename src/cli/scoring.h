/* Scoring a model on one split, for `eval` and `report`. */
#pragma once

#include "cli/load.h"
#include "report/findings.h"

typedef struct {
    Experiment *experiment;
    SplitId split;
    Event event;                /* an eval event */
    const Confusion *confusion; /* NULL unless the model is a classifier */
    Findings findings;          /* under SCORE_FOR_REPORT, in place of those two */
} Scoring;

/* In place of a SplitId. */
enum {
    SCORE_HELD_OUT = -1, /* test, or else val */
    /* The same, or else train. A model that a report can show nothing of is not run, and if its
     * checkpoint's fields tell as much, its data is not needed. */
    SCORE_FOR_REPORT = -2,
};

/* Scores the checkpoint or config that is the first operand. Call it only once, since it takes the
 * invocation's device. */
bool scoring_run(Invocation *invocation, int split, Scoring *scoring, Error *error);
