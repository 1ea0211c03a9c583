/* The plan for a very small model that runs as one of many replicas.
 *
 * By itself such a model is fastest with a few rows in each of many blocks. Those blocks mostly
 * wait, and each leaves a gradient of all the weights. Among replicas it is the total work that
 * counts, so the rows are "packed" into far fewer blocks. */
#pragma once

#include "compile/plan.h"

/* `alone` is what plan_search made of `plan`, which is from plan_begin. Completes `plan` and
 * returns true if packing at least halves the time that multiprocessors are held. */
bool plan_pack(Arena *arena, const Plan *alone, Plan *plan);
