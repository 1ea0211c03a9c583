/* Timing rival plans for a job's training graph. */
#pragma once

#include "compile/gpu/search.h"
#include "model.h"

/* Completes a plan from plan_begin as each of the first few rivals, and returns how many. With
 * fewer than two there is no race. It stops where they would take too long to compile, and at a
 * plan with all-reduces, which one rank cannot run by itself. */
int race_admit(Arena *arena, const Plan *begun, const Rivals *rivals, Plan *entrants);

/* The index of the fastest of up to MOST_RIVALS entrants. That is 0, the favourite, unless another
 * is clearly faster. An entrant that cannot be run loses. `plans` has a plan for each of the job's
 * routines, and each entrant takes the place of the first. */
int race_run(const CudaBackend *b, const Plan *entrants, int count, const Plan *plans);
