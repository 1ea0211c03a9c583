/* What is kept of one metric while a split goes by. Each rank adds its own batches, and the results
 * depend neither on the size of those nor on which rank took them, but for a double's rounding. */
#pragma once

#include "data/field.h"
#include "model/comparison.h"
#include "world/world.h"

typedef struct {
    const Comparison *comparison;
    const Field *field; /* that the actual values are, or NULL */
    /* A case is one label among exclusive classes, or else one value for each column. A sample has
     * several if it is, say, a mask. */
    int64_t cases; /* in the split */

    /* For a TallyKind's own use. */
    double *sums;
    float *kept;
} Tally;

/* Some consecutive cases, as the graph gave them. */
typedef struct {
    int64_t first, count;
    const float *predicted, *actual;
} Cases;

typedef struct {
    bool (*start)(Tally *tally, Arena *arena, Error *error);
    void (*add)(Tally *tally, Cases cases);
    /* Every rank calls it, and gets the same value. */
    bool (*finish)(Tally *tally, Arena *arena, World *world, double *value, Error *error);
} TallyKind;

extern const TallyKind counts_tally, errors_tally, perplexity_tally, ranking_tally;
