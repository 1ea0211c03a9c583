/* Softmax over the last axis, and its logarithm. Their gradients read only the result. */
#include "ir/build.h"
#include "ir/composite.h"

/* The shift keeps the exponentials finite, and changes nothing else. */
static Value below_largest(Graph *g, Value x)
{
    return ir_sub(g, x, ir_stop_grad(g, ir_largest(g, x, -1, 1)));
}

static Value softmax_gradient(Graph *g, const Composite *softmax, const Value *dy, int input)
{
    (void)input;
    Value y = softmax->out[0];
    return ir_mul(g, y, ir_sub(g, dy[0], ir_sum(g, ir_mul(g, dy[0], y), -1, 1)));
}

static Value log_softmax_gradient(Graph *g, const Composite *softmax, const Value *dy, int input)
{
    (void)input;
    return ir_sub(g, dy[0], ir_mul(g, ir_exp(g, softmax->out[0]), ir_sum(g, dy[0], -1, 1)));
}

static const CompositeKind softmax_composite = {softmax_gradient};
static const CompositeKind log_softmax_composite = {log_softmax_gradient};

Value ir_softmax(Graph *g, Value x)
{
    Value weights = ir_exp(g, below_largest(g, x));
    Value y = ir_div(g, weights, ir_sum(g, weights, -1, 1));
    composite_record(g, (Composite){&softmax_composite, {x}, .out = {y}});
    return y;
}

Value ir_log_softmax(Graph *g, Value x)
{
    Value shifted = below_largest(g, x);
    Value y = ir_sub(g, shifted, ir_log(g, ir_sum(g, ir_exp(g, shifted), -1, 1)));
    composite_record(g, (Composite){&log_softmax_composite, {x}, .out = {y}});
    return y;
}
