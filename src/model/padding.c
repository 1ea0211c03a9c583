#include "model/padding.h"

#include "base/numbers.h"
#include "model/steps.h"
#include "model/steps_trace.h"

static int axis_of(const Graph *g, Value x, int axis)
{
    return axis < 0 ? axis + ir_shape(g, x).rank : axis;
}

Value padding_length(Lowering *lw, Value x, int axis)
{
    axis = axis_of(lw->graph, x, axis);
    return axis < 0 ? 0 : steps_trace(lw, x)->lengths[axis];
}

Value padding_count(Lowering *lw, Value x, int first, int count)
{
    Graph *g = lw->graph;
    Value padded = 0;
    double others = 1;
    for (int axis = first; axis < first + count; axis++) {
        Value length = padding_length(lw, x, axis);
        if (length)
            padded = padded ? ir_mul(g, padded, length) : length;
        else
            others *= (double)ir_shape(g, x).dim[axis];
    }
    return padded ? ir_scale(g, padded, others) : 0;
}

/* The index of each element along an axis, in a shape that broadcasts to x. */
static Value indices_along(Graph *g, Value x, int axis)
{
    Shape shape = ir_shape(g, x);
    for (int i = 0; i < shape.rank; i++)
        shape.dim[i] = i == axis ? shape.dim[i] : 1;
    return ir_reshape(g, ir_iota(g, shape.dim[axis]), shape);
}

/* The mask has the padding itself, and so passes it on to whatever is computed with it. */
static Value mask_along(Lowering *lw, Value x, int axis, Value length)
{
    Graph *g = lw->graph;
    axis = axis_of(g, x, axis);
    if (!length || g->failed || ir_shape(g, x).dim[axis] == 1)
        return 0;
    Value mask = ir_less(g, indices_along(g, x, axis), length);
    steps_trace(lw, mask)->lengths[axis] = mask ? length : 0;
    lowering_facts(lw, mask)->is_padding_mask = mask != 0;
    return mask;
}

Value padding_mask(Lowering *lw, Value x)
{
    Value all = 0;
    for (int axis = 0; axis < ir_shape(lw->graph, x).rank; axis++) {
        Value mask = mask_along(lw, x, axis, padding_length(lw, x, axis));
        if (mask)
            all = all ? ir_mul(lw->graph, all, mask) : mask;
    }
    return all;
}

static Value fill_from(Lowering *lw, Value x, int axis, Value length, double fill)
{
    Value mask = mask_along(lw, x, axis, length);
    return mask ? ir_select(lw->graph, mask, x, ir_const(lw->graph, fill)) : x;
}

Value padding_fill_along(Lowering *lw, Value x, int axis, double fill)
{
    return fill_from(lw, x, axis, padding_length(lw, x, axis), fill);
}

Value padding_fill(Lowering *lw, Value x, double fill)
{
    for (int axis = 0; axis < ir_shape(lw->graph, x).rank; axis++)
        x = padding_fill_along(lw, x, axis, fill);
    return x;
}

Value padding_cut(Lowering *lw, Value x, int axis, Value length)
{
    return fill_from(lw, x, axis, length, 0);
}

Value padding_channel_mean(Lowering *lw, Value x)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, x);
    Value count = padding_count(lw, x, 0, shape.rank - 1);
    if (!count)
        return tensor_channel_mean(g, x);
    Value sum = ir_batch_sum(g, padding_fill(lw, x, 0), shape.rank - 1);
    return ir_div(g, ir_reshape(g, sum, SHAPE(shape_channels(shape))), ir_batch_sum(g, count, 0));
}

bool padding_is_fill(Lowering *lw, const Node *node)
{
    if (node->op != OP_SELECT)
        return false;
    const Node *condition = graph_node(lw->graph, node->in[0]);
    Value mask = condition->op == OP_BROADCAST ? condition->in[0] : node->in[0];
    return lowering_facts(lw, mask)->is_padding_mask;
}

void padding_expect(Lowering *lw, Value x, double value)
{
    Filler filler = {lowering_facts(lw, x)->field, value, lw->graph->position};
    VEC_EACH (known, lw->model->fillers)
        if (known->field == filler.field)
            return;
    if (filler.field)
        VEC_PUSH(lw->graph->arena, lw->model->fillers, filler);
}

/* A length may be found from all of the steps, but it tells a real step nothing of later ones. */
static Value as_length(Lowering *lw, Value length)
{
    *steps_trace(lw, length) = (StepFacts){0};
    return length;
}

Value padding_length_of(Lowering *lw, Value real)
{
    Graph *g = lw->graph;
    real = padding_fill(lw, real, 0);
    Value places = ir_select(g, real, ir_iota(g, shape_count(ir_shape(g, real))), ir_const(g, 0));
    return as_length(lw, ir_shift(g, ir_reshape(g, ir_largest(g, places, 0, 1), (Shape){0}), 1));
}

Value padding_length_within(Lowering *lw, Value length, int64_t most)
{
    Graph *g = lw->graph;
    length = ir_floor(g, ir_shift(g, ir_reshape(g, length, (Shape){0}), 0.5));
    length = ir_min(g, ir_max(g, length, ir_const(g, 1)), ir_const(g, (double)most));
    return as_length(lw, ir_broadcast(g, length, (Shape){.batched = true}));
}

/* The half keeps a rounded quotient from falling just short of a whole number. */
Value padding_resized(Graph *g, Value length, int64_t factor, int64_t extra, int64_t divisor)
{
    if (!length || (factor == 1 && extra == 0 && divisor == 1))
        return length;
    Value dividend = ir_shift(g, ir_scale(g, length, (double)factor), (double)extra + 0.5);
    return ir_max(g, ir_floor(g, ir_scale(g, dividend, 1 / (double)divisor)), ir_const(g, 1));
}

/* A sum and not a lookup, which would have no gradient. */
static Value from_end(Lowering *lw, Value x, int axis, int64_t index)
{
    Graph *g = lw->graph;
    Value place = ir_relu(g, ir_shift(g, padding_length(lw, x, axis), (double)index));
    Value wanted = ir_equal(g, indices_along(g, x, axis), place);
    return ir_sum(g, ir_select(g, wanted, x, ir_const(g, 0)), axis, 1);
}

Value padding_pick(Lowering *lw, Value x, int axis, int64_t index)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, x);
    if (index < 0 && padding_length(lw, x, axis)) {
        x = from_end(lw, x, axis, index);
    } else {
        index += index < 0 ? shape.dim[axis] : 0;
        x = ir_slice(g, index ? padding_fill_along(lw, x, axis, 0) : x, axis, index, index + 1);
    }
    for (shape.rank--; axis < shape.rank; axis++)
        shape.dim[axis] = shape.dim[axis + 1];
    return ir_reshape(g, x, shape);
}

/* Moves each sample of x along an axis by its own `amount`, of at most `most`, and fills the gap
 * with zeros. Views move by a fixed amount only, so there is one for each bit of that number. */
static Value move(Graph *g, Value x, int axis, Value amount, int64_t most, bool later)
{
    int64_t size = ir_shape(g, x).dim[axis];
    int64_t bit = 1;
    while (2 * bit <= most)
        bit *= 2;
    for (; bit > 0 && most > 0; bit /= 2) {
        Value stays = ir_less(g, amount, ir_const(g, (double)bit));
        Value moved = later ? ir_pad(g, ir_slice(g, x, axis, 0, size - bit), axis, bit, 0)
                            : ir_pad(g, ir_slice(g, x, axis, bit, size), axis, 0, bit);
        x = ir_select(g, stays, x, moved);
        amount = ir_select(g, stays, amount, ir_shift(g, amount, (double)-bit));
    }
    return x;
}

Value padding_slice(Lowering *lw, Value x, int axis, int64_t start, int64_t stop)
{
    Graph *g = lw->graph;
    int64_t size = ir_shape(g, x).dim[axis];
    int64_t first = start < 0 ? start + size : start;
    int64_t count = (stop < 0 ? stop + size : stop) - first;
    Value length = padding_length(lw, x, axis);
    if (!length || (start == 0 && stop > 0))
        return ir_slice(g, x, axis, first, first + count);

    Value begin =
        start < 0 ? ir_relu(g, ir_shift(g, length, (double)start)) : ir_const(g, (double)start);
    Value end =
        stop < 0 ? ir_shift(g, length, (double)stop) : ir_min(g, length, ir_const(g, (double)stop));
    x = padding_fill_along(lw, x, axis, 0);
    x = start < 0 ? ir_slice(g, move(g, x, axis, begin, first, false), axis, 0, count)
                  : ir_slice(g, x, axis, first, first + count);
    return padding_cut(lw, x, axis, padding_length_within(lw, ir_sub(g, end, begin), count));
}

Value padding_concat(Lowering *lw, Value a, Value b, int axis)
{
    Graph *g = lw->graph;
    Value joined = ir_concat(g, a, b, axis);
    Value first = joined ? padding_length(lw, a, axis) : 0;
    Value second = joined ? padding_length(lw, b, axis) : 0;
    if (!first && !second)
        return joined;
    int64_t before = ir_shape(g, a).dim[axis];
    int64_t after = ir_shape(g, b).dim[axis];
    if (first) {
        Value tail = ir_pad(g, padding_fill_along(lw, b, axis, 0), axis, 0, before);
        tail = move(g, tail, axis, first, before, true);
        joined = ir_add(g, ir_pad(g, padding_fill_along(lw, a, axis, 0), axis, 0, after), tail);
    }
    first = first ? first : ir_const(g, (double)before);
    second = second ? second : ir_const(g, (double)after);
    return padding_cut(lw, joined, axis, ir_add(g, first, second));
}

Value padding_join(Lowering *lw, Value a, Value b)
{
    a = padding_fill_along(lw, a, -1, 0);
    return tensor_join(lw->graph, a, padding_fill_along(lw, b, -1, 0));
}

static int count_padded_axes(Lowering *lw, Value x)
{
    int count = 0;
    for (int axis = 0; axis < MAX_RANK; axis++)
        count += steps_trace(lw, x)->lengths[axis] != 0;
    return count;
}

/* Where steps are split or merged, as when frames are stacked in pairs, a new step is real if any
 * of it is. */
Value padding_rearrange(Lowering *lw, Value x, Shape shape, ElementOrder order)
{
    Graph *g = lw->graph;
    /* A causal model's reshapes keep the axis of steps, but one of size 1 would not show it. */
    if (order == ORDER_AUTO && steps_one_by_one(lw) && steps_trace(lw, x)->has_steps)
        order = ORDER_CHANNELS_LAST;
    Value y = tensor_rearrange(g, x, shape, order);
    if (g->failed || count_padded_axes(lw, y) >= count_padded_axes(lw, x))
        return y;
    Value filled = padding_fill(lw, x, 0);
    y = tensor_rearrange(g, filled, shape, order);
    if (shape.rank < 2 || y != ir_reshape(g, filled, shape) || padding_length(lw, y, 0))
        return y;
    int64_t steps = ir_shape(g, x).dim[0];
    int64_t common = gcd64(steps, shape.dim[0]);
    Value length = padding_resized(g, padding_length(lw, x, 0), shape.dim[0] / common,
                                   steps / common - 1, steps / common);
    return padding_cut(lw, y, 0, length);
}
