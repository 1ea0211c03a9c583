/* Timing rival plans for a job's training graph. */
#pragma once

#include "compile/gpu/search.h"
#include "model.h"

/* The index of the fastest of up to MOST_RIVALS entrants. That is 0, the favourite, unless another
 * is clearly faster. An entrant that cannot be run loses. `plans` has a plan for each of the job's
 * routines, and each entrant takes the place of the first. */
int race_run(const CudaBackend *b, const Plan *entrants, int count, const Plan *plans);
