/* Running a schedule's batches on a pool of threads. */
#pragma once

#include "backend/cpu/schedule.h"
#include "base/threads.h"

/* Each thread's own memory: its local cells, and then its workspace. */
typedef struct {
    float *memory;
    int64_t local_floats, floats;
    double *step_seconds; /* NULL; or for each thread, the time it spends in each step */
} ThreadMemory;

/* `frame` comes with the loops, the memory that threads share and the sample set. `samples` has
 * room for a batch. */
void execute_run(const Schedule *schedule, ThreadPool *pool, ThreadMemory threads, Frame frame,
                 uint32_t *samples, Run *run);
