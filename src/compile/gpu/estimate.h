/* How long a compiled plan would take on its GPU, by the cost model. It is good enough to rank the
 * plans of one graph, and no more. */
#pragma once

#include "compile/plan.h"

double plan_estimate_us(const Plan *plan, Arena *scratch);
