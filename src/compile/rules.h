/* The rules of pass_rewrite. Each computes one kind of composite in a way that suits the target,
 * and is one file and one line of the table in compile/rewrite.c. */
#pragma once

#include "compile/target.h"
#include "ir/composite.h"

typedef struct {
    const Target *target;
    const Graph *source;
    Graph *g;
    Value *copies; /* for each source node so far, the value in `g` that stands for it */
    /* For each source node up to `measured`, how far from zero it may lie (batch_moments.c). */
    double *magnitudes;
    Value measured;
} Rewriter;

/* Sets the copies of the composite's results, from those of its operands. It may set none, and the
 * decomposition then stands. */
typedef void Rule(Rewriter *r, const Composite *composite);

/* The copy of a composite's operand. The decomposition need not have read that very node, since
 * builders look through views and fold constants. It is then copied now. */
Value rewriter_operand(Rewriter *r, Value operand);

Rule rewrite_attention, rewrite_batch_moments;
Rule rewrite_cross_entropy, rewrite_cross_entropy_gradient;

/* The one rule for plain nodes, in activations.c. The first gives, for each weight gradient that it
 * applies to, the gradient by the same layer's input; or NULL if there are none. */
const Value *activations_find(const Graph *g, int batch_size, Arena *arena);
void rewrite_weight_gradient(Rewriter *r, Value gradient, Value dx);
