/* What a sweep is asked to do, and what it tells as it goes. */
#pragma once

#include "sweep/summary.h"
#include "train/event.h"
#include "world/world.h"

enum { SWEEP_MOST_JOBS = 1024 };

/* How one trial ended. It lasts only as long as the call that tells of it. */
typedef struct {
    const SweepResults *results;
    int trial;
    int ended;           /* the trials that have, with this one */
    int status;          /* the exit code that `train` would give */
    const Json *end;     /* its end event, or NULL; a pause, if it was pruned */
    const char *message; /* why it failed */
} TrialOutcome;

typedef struct {
    const SweepResults *results;
    double share; /* of all the training that is planned */
    int ended, running;
    double best; /* the best score of any trial that has finished; NAN if none has */
} SweepProgress;

typedef struct {
    const char *config; /* a path, or "-" */
    const char *out;
    Names axes;      /* KEY=A,B,C or KEY=RANGE */
    int draws;       /* settings of a random search; 0 for a grid */
    int folds, jobs; /* each 0 if it was not given */
    bool prune, resume;
    World *world;

    EventSink sink; /* gets each note and warning once, however many trials give it */
    void (*progressed)(void *context, const SweepProgress *progress);
    void (*trial_ended)(void *context, const TrialOutcome *outcome);
    void (*ranked)(void *context, const Summary *summary);
    void *context;
} SweepOptions;
