/* The decisions that evaluations make: what is best, when to cut the rate, and when to stop. They
 * depend only on the Progress and the config, so a resumed run makes the same ones. */
#pragma once

#include "train/callbacks.h"
#include "train/event.h"
#include "train/progress.h"

typedef struct {
    bool maximize;
    const EarlyStopOptions *early_stop; /* or NULL */
    const ReduceLrOptions *reduce_lr;   /* or NULL */
} Steering;

typedef enum { VERDICT_NONE, VERDICT_BEST, VERDICT_RATE_CUT } Verdict;

/* Takes in the monitored value at the current step. `rate` is the schedule's, before lr_scale. */
Verdict steering_judge(const Steering *steering, Progress *progress, double value, double rate);
/* STOP_TARGET, STOP_EARLY or STOP_NONE. */
StopReason steering_stop(const Steering *steering, const Standing *standing);
