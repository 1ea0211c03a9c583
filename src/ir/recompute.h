/* Computing a block's values a second time, so that they need not be kept for its gradient.
 *
 * The copies are ordinary nodes. They read the block's inputs through a guard that depends on the
 * gradient by its output, which both keeps them apart from the first ones and delays them until the
 * backward pass is there. Values without a batch axis, such as a batch's moments, are kept. */
#pragma once

#include "ir/composite.h"

/* What a block must give in place of its result. Later views would see through a view, and its
 * gradient would then never pass the block's output. */
Value recompute_seal(Graph *g, Value result);
bool recompute_is_seal(const Graph *g, const Node *node);

/* Starts as {.g = g, .scratch = arena}. */
typedef struct {
    Graph *g;
    Arena *scratch;
    Table copies;            /* of the block in hand */
    Value guard;             /* a number for each sample that is known only once dy is */
    Value original, rebuilt; /* the last input that was found by inversion, and what was found */
} Recomputer;

/* Makes the copies of a block whose output has the gradient dy. */
void recompute_block(Recomputer *r, const Recomputed *block, Value dy);
/* What stands for a value in the gradient of that block. */
Value recompute_copy(const Recomputer *r, Value value);
Composite recompute_composite(const Recomputer *r, const Composite *composite);

/* Whether keeping the value costs no memory for each sample, so that it is never computed again. */
bool recompute_is_shared(const Graph *g, Value value);
/* x itself, read through the gradient. What is computed from that stays apart from its first copy,
 * and waits for the backward pass. It is NaN if the gradient is, when the step is lost anyway. */
Value recompute_after(Graph *g, Value x, Value gradient);
