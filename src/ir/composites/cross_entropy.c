/* The cross-entropy of logits with labels. Its gradient is a composite too, so that a target can
 * compute both in one pass over the logits, and keep nothing else of their size. */
#include "ir/build.h"
#include "ir/composite.h"

/* The nodes that the loss and its gradient share. */
typedef struct {
    Value shifted; /* the logits less their largest, which keeps the exponentials finite */
    Value weights, total;
    Value labelled;
    double classes;
} Scores;

static Scores scores_of(Graph *g, const Composite *composite)
{
    Value logits = composite->in[CROSS_ENTROPY_LOGITS];
    int64_t classes = shape_channels(ir_shape(g, logits));
    Scores s = {ir_sub(g, logits, ir_largest(g, logits, -1, 1)), .classes = (double)classes};
    s.weights = ir_exp(g, s.shifted);
    s.total = ir_sum(g, s.weights, -1, 1);
    s.labelled = ir_equal(g, ir_iota(g, classes), composite->in[CROSS_ENTROPY_LABELS]);
    return s;
}

static Value gradient(Graph *g, const Composite *loss, const Value *dy, int input)
{
    if (input == CROSS_ENTROPY_LABELS)
        return ir_full(g, ir_shape(g, loss->in[input]), 0);
    Scores s = scores_of(g, loss);
    Value own = ir_select(g, s.labelled, ir_scale(g, dy[0], 1 - loss->smoothing), ir_const(g, 0));
    Value wanted =
        loss->smoothing > 0 ? ir_add(g, own, ir_scale(g, dy[0], loss->smoothing / s.classes)) : own;
    Composite composite = *loss;
    composite.kind = &cross_entropy_gradient_composite;
    composite.in[CROSS_ENTROPY_DY] = dy[0];
    composite.out[0] = ir_sub(g, ir_mul(g, s.weights, ir_div(g, dy[0], s.total)), wanted);
    composite_record(g, composite);
    return composite.out[0];
}

const CompositeKind cross_entropy_composite = {gradient};
const CompositeKind cross_entropy_gradient_composite = {0};

Value ir_cross_entropy(Graph *g, Value logits, Value labels, double smoothing)
{
    Composite loss = {&cross_entropy_composite, {logits, labels}, .smoothing = smoothing};
    if (ir_shape(g, labels).batched)
        loss.in[CROSS_ENTROPY_LOGITS] = ir_batched(g, logits);
    Scores s = scores_of(g, &loss);
    Value wanted = ir_sum(g, ir_select(g, s.labelled, s.shifted, ir_const(g, 0)), -1, 1);
    if (smoothing > 0)
        wanted = ir_add(g, ir_scale(g, wanted, 1 - smoothing),
                        ir_scale(g, ir_sum(g, s.shifted, -1, 1), smoothing / s.classes));
    loss.out[0] = ir_sub(g, ir_log(g, s.total), wanted);
    composite_record(g, loss);
    return loss.out[0];
}
