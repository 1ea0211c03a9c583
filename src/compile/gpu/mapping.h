/* What the mappings of kernels share with those of products. */
#pragma once

#include "compile/gpu/launch.h"
#include "compile/implementation.h"
#include "compile/passes.h"

enum {
    ACCESS_BYTES = 16, /* the widest load or store */
    FEW_TERMS = 16,    /* one thread sums this many sooner than several could */
};

/* Both complete a mapping that has its `reduction` and `lanes`. */

/* Teams within a warp, which need no barrier, for about `threads` threads in all. */
void map_warp_teams(Mapping *mapping, int64_t rows, int64_t threads);
/* Teams for a whole GPU. Returns the shared memory that a block needs. */
int map_grid_reduction(Compiler *c, Mapping *mapping, bool batched, int results, bool may_split);

/* The `Reduction` type of cuda/kernels/reduce.cuh, for `rows` rows. `largest` has a bit for each of
 * the results that is a maximum. */
const char *mapping_reduction_type(Arena *arena, const Plan *plan, const Mapping *mapping, int rows,
                                   int results, uint64_t largest);
