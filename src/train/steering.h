/* The decisions that evaluations make: what is best, when to cut the rate, and when to stop. They
 * depend only on the Progress and the config, so a resumed run makes the same ones. */
#pragma once

#include "train/experiment.h"

typedef struct {
    bool maximize;
    const EarlyStopOptions *early_stop; /* or NULL */
    const ReduceLrOptions *reduce_lr;   /* or NULL */
} Steering;

Steering steering_of(const Experiment *experiment);

typedef enum { VERDICT_NONE, VERDICT_BEST, VERDICT_RATE_CUT } Verdict;

/* Takes in the monitored value at the current step. `rate` is the schedule's, before lr_scale. */
Verdict steering_judge(const Steering *steering, Progress *progress, double value, double rate);
/* STOP_TARGET, STOP_EARLY or STOP_NONE. */
StopReason steering_stop(const Steering *steering, const Standing *standing);
/* Why a run that has got this far goes no further; STOP_NONE if it does. */
StopReason steering_end(const Experiment *experiment, const Progress *progress);
/* The value for Progress.stopped_early. */
bool steering_stopped_early(const Experiment *experiment, const Progress *progress);
