/* Holding a GPU's plan to what its kernels take for granted. None of this needs a GPU. */
#pragma once

#include "compile/plan.h"

/* Compiles the graph. The test ends unless every read follows its write, nothing alive overlaps,
 * every index is in range, every wide access is aligned and every launch fits the target. */
Plan checked_plan(Arena *arena, const Graph *graph, Target target, int batch_size);
