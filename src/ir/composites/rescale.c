/* The last step of a norm: a factor and an offset for each channel. It has no gradient of its own,
 * and is a composite so that a relu or a max pool after it can tell. */
#include "ir/composites/rescale.h"

#include "ir/build.h"
#include "ir/composite.h"

enum { X, WEIGHT, POSITIVE, OFFSET };

static const CompositeKind rescale_composite = {0};

Value ir_rescale(Graph *g, Value x, Value weight, Value positive, Value offset)
{
    Value y = ir_add(g, ir_mul(g, x, ir_mul(g, weight, positive)), offset);
    composite_record(g, (Composite){&rescale_composite, {x, weight, positive, offset}, .out = {y}});
    return y;
}

bool is_rescaled(const Graph *g, Value y)
{
    const Composite *composite = composite_of(g, y);
    return composite && composite->kind == &rescale_composite;
}

/* Only the sign of a channel's factor decides which element wins. That is the weight's sign, so
 * the pool need not wait for a batch norm's statistics. */
Value rescale_after_pool(Graph *g, Value y, Window window, Value (*pool)(Graph *, Value, Window))
{
    const Value *in = composite_of(g, y)->in;
    Value negative = ir_less(g, in[WEIGHT], ir_const(g, 0));
    Value sign = ir_select(g, negative, ir_const(g, -1), ir_const(g, 1));
    Value pooled = pool(g, ir_mul(g, in[X], sign), window);
    return ir_rescale(g, pooled, ir_mul(g, in[WEIGHT], sign), in[POSITIVE], in[OFFSET]);
}
