/* Choosing a GPU's Strategy, by compiling the graph under several and estimating each plan's time.
 */
#pragma once

#include "compile/plan.h"

/* Completes a plan that so far names only its graph, target and batch size. */
bool plan_search(Arena *arena, Plan *plan, Error *error);
