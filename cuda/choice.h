/* Choosing a job's plans on the card in hand.
 *
 * The cost model picks a favourite. If the training graph has rivals that come close, they are all
 * timed (race.h). Plans differ in the last bits of their results, so the choice is made only once,
 * as it is for a library's kernels. It is kept in the cache, so that a repeat gets the same plan
 * with no search. It is also kept in Backend.tuning, so that a resume and the other ranks do. */
#pragma once

#include "model.h"

/* Fills in a plan for each routine of `b->job`, in the GPU's arena. */
bool choice_make_plans(CudaBackend *b, Plan *plans, Error *error);
/* The training plan's entry for Backend.tuning; "" if the job leaves it to the cost model. */
const char *choice_text(CudaBackend *b);
