#include "model/tensor.h"

#include "base/numbers.h"

Value tensor_square(Graph *g, Value x)
{
    return ir_mul(g, x, x);
}

Value tensor_lerp(Graph *g, Value from, Value to, double weight)
{
    return ir_add(g, from, ir_scale(g, ir_sub(g, to, from), weight));
}

Value tensor_blend(Graph *g, Value from, Value to, Value weight)
{
    return ir_add(g, from, ir_mul(g, ir_sub(g, to, from), weight));
}

/* Selects, and not relu and abs, whose gradients would add up to 0 at x = 0 in place of 1/2. */
Value tensor_softplus(Graph *g, Value x)
{
    Value zero = ir_const(g, 0);
    Value negative = ir_less(g, x, zero);
    Value tail = ir_log1p(g, ir_exp(g, ir_select(g, negative, x, ir_neg(g, x))));
    return ir_add(g, ir_select(g, negative, zero, x), tail);
}

Value tensor_mean(Graph *g, Value x, int first, int count)
{
    Value sum = ir_sum(g, x, first, count);
    return ir_scale(g, sum,
                    (double)shape_count(ir_shape(g, sum)) / (double)shape_count(ir_shape(g, x)));
}

Value tensor_mean_per_sample(Graph *g, Value x)
{
    return ir_scale(g, ir_sum_per_sample(g, x), 1 / (double)shape_count(ir_shape(g, x)));
}

Value tensor_channel_mean(Graph *g, Value x)
{
    Shape shape = ir_shape(g, x);
    return ir_reshape(g, ir_batch_mean(g, x, shape.rank - 1), SHAPE(shape_channels(shape)));
}

Value tensor_below_largest(Graph *g, Value x)
{
    return ir_sub(g, x, ir_stop_grad(g, ir_largest(g, x, -1, 1)));
}

Value tensor_log_sum_exp(Graph *g, Value x)
{
    return ir_log(g, ir_sum(g, ir_exp(g, x), -1, 1));
}

/* A number or a vector, at every position of `other`. */
static Value spread_like(Graph *g, Value x, Shape other)
{
    Shape shape = ir_shape(g, x);
    if (shape.rank > 1)
        return x;
    if (other.rank == 0)
        other.rank = 1;
    other.dim[other.rank - 1] = shape_channels(shape);
    other.batched = shape.batched;
    return ir_broadcast(g, x, other);
}

Value tensor_join(Graph *g, Value a, Value b)
{
    return ir_concat(g, spread_like(g, a, ir_shape(g, b)), spread_like(g, b, ir_shape(g, a)), -1);
}

bool tensor_need_image(Graph *g, Value x, const char *who)
{
    Shape shape = ir_shape(g, x);
    if (shape.rank != 3)
        graph_fail(
            g,
            "%s needs [height, width, channels], but its input has the shape %s; reshape it first",
            who, shape_text(g->arena, shape));
    return !g->failed;
}

bool tensor_need_channels(Graph *g, Value x, const char *who)
{
    if (ir_shape(g, x).rank == 0)
        graph_fail(g,
                   "%s needs a vector or an image, but its input is a single number or label; use "
                   "one_hot, embedding or flatten first",
                   who);
    return !g->failed;
}

const bool *tensor_ancestors(const Graph *g, Arena *arena, Value x)
{
    bool *reached = ARENA_ARRAY(arena, bool, g->nodes.count);
    reached[x] = true;
    for (Value value = x; value > 0; value--) {
        const Node *node = graph_node(g, value);
        for (int i = 0; reached[value] && i < op_arity(node->op); i++)
            reached[node->in[i]] = true;
    }
    return reached;
}

static Shape squeezed(Shape shape)
{
    Shape result = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dim[axis] != 1)
            result.dim[result.rank++] = shape.dim[axis];
    return result;
}

bool shapes_alike(Shape a, Shape b)
{
    return shape_equal(squeezed(a), squeezed(b));
}

int tensor_axis(Graph *g, Value x, int64_t axis)
{
    int rank = ir_shape(g, x).rank;
    if (axis < -rank || axis >= rank)
        graph_fail(g,
                   "the shape %s has no axis %lld; axes count from 0, or back from -1, and the "
                   "batch is not one of them",
                   shape_text(g->arena, ir_shape(g, x)), (long long)axis);
    return g->failed ? 0 : (int)(axis < 0 ? axis + rank : axis);
}

Value tensor_permute(Graph *g, Value x, const int64_t *order, int count)
{
    int rank = ir_shape(g, x).rank;
    int axes[MAX_RANK] = {0};
    unsigned seen = 0;
    for (int i = 0; i < count && i < rank; i++) {
        axes[i] = tensor_axis(g, x, order[i]);
        seen |= 1U << axes[i];
    }
    if (count != rank || seen != (1U << rank) - 1)
        graph_fail(g, "permute needs each of the %d axes of the shape %s once", rank,
                   shape_text(g->arena, ir_shape(g, x)));
    return g->failed ? 0 : ir_transpose(g, x, axes);
}

Value tensor_swap_axes(Graph *g, Value x, int64_t first, int64_t second)
{
    int a = tensor_axis(g, x, first);
    int b = tensor_axis(g, x, second);
    int order[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        order[axis] = axis == a ? b : axis == b ? a : axis;
    return g->failed ? 0 : ir_transpose(g, x, order);
}

Shape tensor_new_shape(Graph *g, Value x, const int64_t *sizes, int count)
{
    if (count > MAX_RANK)
        graph_fail(g, "this shape has %d axes; the limit is %d", count, MAX_RANK);
    Shape shape = {.rank = (int)min64(count, MAX_RANK)};
    int open = -1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (sizes[axis] == 0 || sizes[axis] < (open < 0 ? -1 : 0))
            graph_fail(g, "the sizes of a shape must be positive, except that one may be -1");
        open = sizes[axis] < 0 ? axis : open;
        shape.dim[axis] = max64(sizes[axis], 1);
    }
    int64_t elements = shape_count(ir_shape(g, x));
    if (open >= 0)
        shape.dim[open] = max64(elements / shape_count(shape), 1);
    if (shape_count(shape) != elements)
        graph_fail(g, "cannot reshape %s, which has %lld elements, to %s",
                   shape_text(g->arena, ir_shape(g, x)), (long long)elements,
                   shape_text(g->arena, shape));
    return shape;
}

static bool keeps_an_axis(Shape from, Shape to)
{
    if (shapes_alike(from, to))
        return true;
    bool keeps_first = from.dim[0] == to.dim[0] && to.dim[0] > 1;
    bool keeps_last = shape_channels(from) == shape_channels(to) && shape_channels(to) > 1;
    return from.rank != to.rank && (keeps_first || keeps_last);
}

Value tensor_rearrange(Graph *g, Value x, Shape shape, ElementOrder order)
{
    Shape from = ir_shape(g, x);
    if (order == ORDER_CHANNELS_LAST || (order == ORDER_AUTO && keeps_an_axis(from, shape)))
        return ir_reshape(g, x, shape);
    if (from.rank == 3)
        x = ir_transpose(g, x, (const int[]){2, 0, 1});
    if (shape.rank != 3)
        return ir_reshape(g, x, shape);
    Value planes = ir_reshape(g, x, SHAPE(shape.dim[2], shape.dim[0], shape.dim[1]));
    return ir_transpose(g, planes, (const int[]){1, 2, 0});
}

Value tensor_inverse_deviation(Graph *g, Value variance, double eps)
{
    return ir_div(g, ir_const(g, 1), ir_sqrt(g, ir_shift(g, variance, eps)));
}
