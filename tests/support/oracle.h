/* The oracle: a graph evaluated naively, node by node, in double precision. It shares no code with
 * the compiler or the back ends. */
#pragma once

#include "backend/backend.h"

typedef struct {
    const Graph *graph;
    int live;
    double **values; /* for each node; a batched one has `live` rows */
} Oracle;

/* Evaluates every node for one batch. `state` is the flat array; `set` may be NULL if no field is
 * read. With `convolves_in_tf32`, a convolution rounds its operands as tensor cores have them. */
Oracle oracle_evaluate(Arena *arena, const Graph *graph, const double *state, const SampleSet *set,
                       const Cursor *cursor, uint64_t batch, bool convolves_in_tf32);
/* Carries out the assignments. */
void oracle_commit(const Oracle *oracle, double *state);
