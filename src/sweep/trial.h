/* Training one trial, on one of a worker's threads. */
#pragma once

#include "sweep/worker_context.h"

/* Sends progress and warnings as it goes, and sets `end` to the trial's end event if it has one. */
bool trial_train(WorkerContext *shared, Arena *arena, const Task *task, const char **end,
                 Error *error);
