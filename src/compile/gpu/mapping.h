/* What the mappings of kernels share with those of products. */
#pragma once

#include "compile/gpu/launch.h"
#include "compile/implementation.h"
#include "compile/passes.h"

enum {
    FEW_TERMS = 16, /* one thread sums this many sooner than several could */
};

/* These complete a mapping whose teams have their `reduction`, `rows` and `lanes`. */

/* Teams within a warp, which need no barrier, for about `threads` threads in all. */
void map_warp_teams(Mapping *mapping, int64_t threads);
/* Teams for a whole GPU. Returns the shared memory that a block needs. */
int map_grid_reduction(Compiler *c, Mapping *mapping, int results, bool may_split);

/* Teams for a resident block, which may take fewer lanes. Returns the shared memory they need. */
int map_block_reduction(const Plan *plan, Step *step, int results);

/* In turn: the groups of lanes across a reduction's result, the loads that make up one sum, and the
 * number of teams before any split. */
int64_t teams_columns(const Teams *teams);
int64_t teams_terms(const Teams *teams);
int64_t teams_count(const Teams *teams);
/* Of all the teams, in whole warps. */
int teams_threads(const Teams *teams);
/* The same reduction by teams that are each a whole resident block. */
Teams teams_of_resident_block(Teams teams);
/* What a team that is a whole block needs, to add up its warps. */
int teams_shared_bytes(const Teams *teams, int results);

/* Sets the lanes of a product's epilogue, once it has teams. Where several threads or lanes add up
 * one sum, the epilogue gets the results one by one. */
void map_product_teams(Mapping *mapping);
/* Gives the mapping that many of the plan's counters, unless it has them. */
void map_counters(Compiler *c, Mapping *mapping, int64_t count);
/* Gives the mapping a workspace of that shape, and a counter for each of its split sums. */
void map_splits(Compiler *c, Mapping *mapping, int64_t sums, Shape partials);

/* The elements of a row that one block, or a grid, runs the step's kernel for. */
int64_t step_elements(const Step *step);
/* The `Reduction` type of cuda/kernels/reduce.cuh. `largest` has a bit for each of the results that
 * is a maximum. */
const char *teams_type(Arena *arena, const Teams *teams, int results, uint64_t largest);
