/* Timing rival plans for a job's training graph. */
#pragma once

#include "compile/gpu/search.h"
#include "model.h"

/* The index of the fastest of up to MOST_RIVALS entrants. That is 0, the favourite, unless another
 * is clearly faster. One that cannot be run loses. `plans` has those of the job's other routines.
 */
int race_run(const CudaBackend *b, const Plan *entrants, int count, const Plan *plans);
