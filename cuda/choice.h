/* Choosing a job's plans on the card in hand.
 *
 * The cost model picks a favourite. Where it has rivals for the training graph, they are timed.
 * Plans differ in their last bits, so as with a library's kernels the choice is made once: it is
 * kept in the cache, which makes a repeat the same and spares it the search, and in Backend.tuning,
 * which makes a resume and the other ranks the same. */
#pragma once

#include "model.h"

/* Fills in a plan for each routine of `b->job`, in the GPU's arena. */
bool choice_make_plans(CudaBackend *b, Plan *plans, Error *error);
/* The training plan's entry for Backend.tuning; "" if the job leaves it to the cost model. */
const char *choice_text(CudaBackend *b);
