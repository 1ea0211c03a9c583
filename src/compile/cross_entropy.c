/* Over many classes, a GPU takes a cross-entropy and its gradient as one op. */
#include "compile/rules.h"
#include "ir/build.h"

/* Few logits fit in a block together with their neighbours, where the decomposition fuses well. The
 * kernel gives each position at least a warp, which would be wasted on a pixel's few classes. */
enum { LEAST_LOGITS = 2048, LEAST_CLASSES = 64 };

static bool has_kernel(const Rewriter *r, const Composite *composite)
{
    Shape logits = ir_shape(r->source, composite->in[CROSS_ENTROPY_LOGITS]);
    int64_t classes = shape_channels(logits);
    return r->target->architecture && logits.batched && classes >= LEAST_CLASSES &&
           (logits.rank == 2 ? shape_count(logits) : classes) >= LEAST_LOGITS;
}

/* graph_add merges equal nodes. So if the loss and its gradient give the same dy here, they get one
 * op, which reads the logits once. */
static Value add_op(Rewriter *r, const Composite *composite, Value dy)
{
    Graph *g = r->g;
    Shape shape = ir_shape(r->source, composite->in[CROSS_ENTROPY_LOGITS]);
    shape.dim[shape.rank - 1] = 1;
    Node node = {OP_CROSS_ENTROPY, .shape = shape, .as.number = composite->smoothing};
    node.in[CROSS_ENTROPY_LOGITS] = rewriter_operand(r, composite->in[CROSS_ENTROPY_LOGITS]);
    node.in[CROSS_ENTROPY_LABELS] =
        ir_broadcast(g, rewriter_operand(r, composite->in[CROSS_ENTROPY_LABELS]), shape);
    node.in[CROSS_ENTROPY_DY] = ir_broadcast(g, dy, shape);
    return graph_add(g, node);
}

/* The copy of a later node, made ahead of its turn; 0 if that waits for a composite's result, or
 * lies more than `depth` nodes ahead. */
static Value copy_early(Rewriter *r, Value value, int depth)
{
    if (r->copies[value] || depth == 0 || composite_of(r->source, value))
        return r->copies[value];
    Node node = *graph_node(r->source, value);
    for (int i = 0; i < op_arity(node.op); i++) {
        node.in[i] = copy_early(r, node.in[i], depth - 1);
        if (!node.in[i])
            return 0;
    }
    return r->copies[value] = graph_add(r->g, node);
}

/* The dy that the loss's gradient will have, if that can be computed before the loss; else 0. It
 * mostly can, since it is just the weights of a mean. */
static Value foreseen_dy(Rewriter *r, const Composite *loss)
{
    enum { MOST_NODES_AHEAD = 64 };
    VEC_EACH (found, r->source->composites) {
        const Composite *other = *found;
        if (other->kind == &cross_entropy_gradient_composite &&
            other->in[CROSS_ENTROPY_LOGITS] == loss->in[CROSS_ENTROPY_LOGITS] &&
            other->in[CROSS_ENTROPY_LABELS] == loss->in[CROSS_ENTROPY_LABELS] &&
            other->smoothing == loss->smoothing)
            return copy_early(r, other->in[CROSS_ENTROPY_DY], MOST_NODES_AHEAD);
    }
    return 0;
}

void rewrite_cross_entropy(Rewriter *r, const Composite *loss)
{
    if (!has_kernel(r, loss))
        return;
    Value dy = foreseen_dy(r, loss);
    r->copies[loss->out[0]] = add_op(r, loss, dy ? dy : ir_const(r->g, 0));
}

void rewrite_cross_entropy_gradient(Rewriter *r, const Composite *gradient)
{
    if (!has_kernel(r, gradient))
        return;
    Value op = add_op(r, gradient, rewriter_operand(r, gradient->in[CROSS_ENTROPY_DY]));
    r->copies[gradient->out[0]] = ir_result(r->g, op, 1, ir_shape(r->source, gradient->out[0]));
}
