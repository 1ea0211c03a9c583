/* Each channel's mean and variance over the batch. */
#include "ir/build.h"
#include "ir/composite.h"

static Value channel_mean(Graph *g, Value x)
{
    Shape shape = ir_shape(g, x);
    return ir_reshape(g, ir_batch_mean(g, x, shape.rank - 1), SHAPE(shape_channels(shape)));
}

/* dx = (dmean + 2 * dvariance * (x - mean)) / n, as x * slope + offset. It sums nothing, whichever
 * way the variance was computed. */
static Value gradient(Graph *g, const Composite *moments, const Value *dy, int input)
{
    Value x = moments->in[input];
    Shape shape = ir_shape(g, x);
    Value n =
        ir_scale(g, ir_control(g, CONTROL_LIVE), (double)shape_span(shape, 0, shape.rank - 1));
    Value offset = dy[0] ? ir_div(g, dy[0], n) : ir_const(g, 0);
    if (!dy[1])
        return ir_broadcast(g, offset, shape);
    Value slope = ir_div(g, ir_scale(g, dy[1], 2), n);
    offset = ir_sub(g, offset, ir_mul(g, moments->out[0], slope));
    return ir_add(g, ir_mul(g, x, slope), offset);
}

const CompositeKind batch_moments_composite = {gradient};

Moments ir_batch_moments(Graph *g, Value x)
{
    x = ir_batched(g, x);
    Value mean = channel_mean(g, x);
    Value centred = ir_sub(g, x, mean);
    Value variance = channel_mean(g, ir_mul(g, centred, centred));
    composite_record(g, (Composite){&batch_moments_composite, {x}, .out = {mean, variance}});
    return (Moments){mean, variance};
}
