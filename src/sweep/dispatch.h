/* Getting a list of tasks done by the workers: each goes to a worker that has room for it, and
 * again if that worker dies. */
#pragma once

#include "sweep/worker_set.h"
#include "train/event.h"

typedef struct {
    int count;
    int workers;      /* the first so many of the set take part */
    int most_running; /* in all of them; 0 for no limit */
    EventSink sink;
    void *context;
    /* Need not set the task's number. `at_once` is how many of its like fill a worker. */
    Task (*describe)(void *context, Arena *arena, int index, int *at_once);
    /* Told of progress and warnings, and then once that the task is done. The reply lasts only as
     * long as the call. If it returns false, no more tasks are started. */
    bool (*hear)(void *context, int index, const Reply *reply);
    /* Called after each exchange with the workers. May be NULL. */
    void (*tick)(void *context, int running);
} Workload;

/* Returns when no task is running. After a signal, some are then not done. */
bool dispatch_run(WorkerSet *workers, const Workload *workload, Error *error);
