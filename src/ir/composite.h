/* Composite ops, such as a norm or a softmax.
 *
 * A composite is defined by its decomposition. Its builder adds ordinary nodes, and then records
 * which of them are its operands and which its results. The oracle, the back ends and the ONNX
 * export see only the nodes, so a new composite works everywhere at once. The record lets three
 * things treat those nodes as a whole:
 *
 *  - ir_gradients uses the kind's own gradient, if it has one;
 *  - a builder can ask what made its input, as ir_max_pool does;
 *  - compile/rewrite.c can compute the results in a way that suits the target.
 *
 * Each kind is one file in ir/composites, and has its builder declared in ir/build.h. */
#pragma once

#include "ir/graph.h"

enum { COMPOSITE_OPERANDS = 6, COMPOSITE_RESULTS = 2 };

typedef struct {
    /* The loss's gradient by one operand, given its gradient by each result, which is 0 for a
     * result that the loss does not use. NULL to differentiate the decomposition. */
    Value (*gradient)(Graph *g, const Composite *composite, const Value *dy, int input);
} CompositeKind;

/* Members that a kind does not use are 0. */
struct Composite {
    const CompositeKind *kind;
    Value in[COMPOSITE_OPERANDS], out[COMPOSITE_RESULTS];
    Value saved;   /* a node of the decomposition that the gradient reads */
    unsigned axes; /* a bit for each axis that it reduces */
    double smoothing;
    Attention attention;
};

/* The kinds that compile/rewrite.c has a rule for. */
extern const CompositeKind batch_moments_composite;
/* Their operands are those of ir/attention.h, but in self-attention `pairs` is 0. The first gives y
 * and the log totals, and the second the gradients by the queries and by any pairs. */
extern const CompositeKind attention_composite, attention_gradient_composite;
extern const CompositeKind cross_entropy_composite, cross_entropy_gradient_composite;
/* The operands of those two. Only the gradient has the last. */
enum { CROSS_ENTROPY_LOGITS, CROSS_ENTROPY_LABELS, CROSS_ENTROPY_DY };

/* Records the composite, unless its results have simplified to something that it did not make. */
void composite_record(Graph *g, Composite composite);
/* The composite of which the value is a result, or NULL. It lasts as long as the graph. */
const Composite *composite_of(const Graph *g, Value result);
