/* Checking a trial, as a sweep does for all of them before any is run. */
#pragma once

#include "sweep/worker_context.h"

/* Refuses a trial that cannot be built, that does not fit on its device, or that its folder holds
 * already with other settings or data. */
bool check_trial(WorkerContext *shared, Arena *arena, const Task *task, Demands *demands,
                 Error *error);
