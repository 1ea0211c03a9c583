/* Running a sweep. Each trial is a `train` process of its own, so that nothing one does can end the
 * others. */
#pragma once

#include "sweep/summary.h"
#include "train/event.h"

enum { SWEEP_MOST_JOBS = 256 };

/* How one trial ended. It lasts only as long as the call that tells of it. */
typedef struct {
    const SweepResults *results;
    int trial;
    int ended;            /* the trials that have, with this one */
    int status;           /* its exit code */
    const Json *end;      /* its end event, or NULL */
    const char *messages; /* what it wrote to stderr */
} TrialOutcome;

typedef struct {
    const char *config; /* a path, or "-" */
    const char *out;
    Names axes; /* KEY=A,B,C */
    int jobs;
    bool resume;
    EventSink sink;
    void (*trial_ended)(void *context, const TrialOutcome *outcome);
    void (*ranked)(void *context, const Summary *summary);
    void *context;
} SweepOptions;

/* Checks every trial, runs them, and writes summary.csv. It fails at the end if any trial has.
 * Being stopped by a signal is no failure; `signal` is then its number, and otherwise 0. */
bool sweep_run(Arena *arena, const SweepOptions *options, int *signal, Error *error);
