/* Views and reductions. */
#include "ir/build.h"

#include <inttypes.h>

static const char *shape_of(Graph *g, Value x)
{
    return shape_text(g->arena, ir_shape(g, x));
}

/* Counts a negative axis from the end, and checks that x has `count` axes from there. */
static bool resolve_axes(Graph *g, Value x, int *first, int count)
{
    int rank = ir_shape(g, x).rank;
    if (*first < 0)
        *first += rank;
    if (*first < 0 || count < 0 || *first + count > rank)
        graph_fail(g, "the shape %s has too few axes for this", shape_of(g, x));
    return !g->failed;
}

/* Adds a node that only moves its input's elements about, which leaves a constant constant. */
static Value rearrange(Graph *g, Node node)
{
    double number = 0;
    return ir_is_const(g, node.in[0], &number) ? ir_full(g, node.shape, number)
                                               : graph_add(g, node);
}

Value ir_reshape(Graph *g, Value x, Shape shape)
{
    if (shape_count(shape) != shape_count(ir_shape(g, x)))
        return graph_fail(g, "cannot reshape %s to %s, which holds another number of elements",
                          shape_of(g, x), shape_text(g->arena, shape));
    if (graph_node(g, x)->op == OP_RESHAPE)
        x = graph_node(g, x)->in[0];
    shape.batched = ir_shape(g, x).batched;
    if (shape_equal(shape, ir_shape(g, x)))
        return x;
    return rearrange(g, (Node){.op = OP_RESHAPE, .in = {x}, .shape = shape});
}

Value ir_transpose(Graph *g, Value x, const int *order)
{
    const Node *inner = graph_node(g, x);
    bool twice = inner->op == OP_TRANSPOSE;
    Node node = {.op = OP_TRANSPOSE, .in = {twice ? inner->in[0] : x}, .shape = inner->shape};
    bool moves = false;
    int last = -1;
    for (int axis = 0; axis < node.shape.rank; axis++) {
        node.shape.dim[axis] = inner->shape.dim[order[axis]];
        node.as.order[axis] = twice ? inner->as.order[order[axis]] : order[axis];
        if (node.shape.dim[axis] > 1) {
            moves |= node.as.order[axis] < last;
            last = node.as.order[axis];
        }
    }
    return moves ? rearrange(g, node) : ir_reshape(g, node.in[0], node.shape);
}

Value ir_broadcast(Graph *g, Value x, Shape shape)
{
    Shape from = ir_shape(g, x);
    if (g->failed || shape_equal(from, shape))
        return g->failed ? 0 : x;
    bool fits = from.rank <= shape.rank && (shape.batched || !from.batched);
    for (int back = 1; fits && back <= from.rank; back++)
        fits = from.dim[from.rank - back] == 1 ||
               from.dim[from.rank - back] == shape.dim[shape.rank - back];
    if (!fits)
        return graph_fail(g, "cannot broadcast %s%s to %s", shape_of(g, x),
                          from.batched && !shape.batched ? " for each sample" : "",
                          shape_text(g->arena, shape));

    if (graph_node(g, x)->op == OP_BROADCAST) {
        x = graph_node(g, x)->in[0];
        from = ir_shape(g, x);
    }
    Shape aligned = shape;
    for (int axis = 0, added = shape.rank - from.rank; axis < shape.rank; axis++)
        aligned.dim[axis] = axis < added ? 1 : from.dim[axis - added];
    x = ir_reshape(g, x, aligned);
    if (shape_equal(ir_shape(g, x), shape))
        return x;
    return rearrange(g, (Node){.op = OP_BROADCAST, .in = {x}, .shape = shape});
}

Value ir_batched(Graph *g, Value x)
{
    return ir_broadcast(g, x, shape_batched(ir_shape(g, x)));
}

static Node span_node(const Graph *g, Op op, Value x, int axis, int64_t start, int64_t size)
{
    Node node = {.op = op, .in = {x}, .shape = ir_shape(g, x)};
    node.shape.dim[axis] = size;
    node.as.span.axis = axis;
    node.as.span.start = (int)start;
    return node;
}

/* A slice of a slice, pad or concat along the same axis, taken from their parts; or 0. */
static Value slice_of_parts(Graph *g, Node whole, int axis, int64_t start, int64_t stop)
{
    if ((whole.op != OP_SLICE && whole.op != OP_PAD && whole.op != OP_CONCAT) ||
        whole.as.span.axis != axis)
        return 0;
    int64_t shift = whole.op == OP_SLICE ? whole.as.span.start : -whole.as.span.start;
    int64_t size = ir_shape(g, whole.in[0]).dim[axis];
    start += shift;
    stop += shift;
    if (start >= 0 && stop <= size)
        return ir_slice(g, whole.in[0], axis, start, stop);
    if (whole.op == OP_CONCAT && start >= size)
        return ir_slice(g, whole.in[1], axis, start - size, stop - size);
    whole.shape.dim[axis] = stop - start;
    return stop <= 0 || start >= size ? ir_full(g, whole.shape, 0) : 0;
}

Value ir_slice(Graph *g, Value x, int axis, int64_t start, int64_t stop)
{
    if (!resolve_axes(g, x, &axis, 1))
        return 0;
    int64_t size = ir_shape(g, x).dim[axis];
    if (start < 0 || stop > size || start >= stop)
        return graph_fail(g, "the slice %" PRId64 ":%" PRId64 " is empty or outside the shape %s",
                          start, stop, shape_of(g, x));
    if (stop - start == size)
        return x;
    Value part = slice_of_parts(g, *graph_node(g, x), axis, start, stop);
    return part ? part : rearrange(g, span_node(g, OP_SLICE, x, axis, start, stop - start));
}

Value ir_pad(Graph *g, Value x, int axis, int64_t before, int64_t after)
{
    if (!resolve_axes(g, x, &axis, 1))
        return 0;
    if (before < 0 || after < 0)
        return graph_fail(g, "padding cannot be negative");
    if (before + after == 0)
        return x;
    int64_t size = before + ir_shape(g, x).dim[axis] + after;
    return graph_add(g, span_node(g, OP_PAD, x, axis, before, size));
}

Value ir_concat(Graph *g, Value a, Value b, int axis)
{
    if (!resolve_axes(g, a, &axis, 1))
        return 0;
    Shape first = ir_shape(g, a);
    Shape second = ir_shape(g, b);
    first.batched = second.batched = first.batched || second.batched;
    Shape across = second;
    across.dim[axis] = first.dim[axis];
    if (!shape_equal(first, across))
        return graph_fail(g, "cannot join %s and %s: they may differ only in the joined axis",
                          shape_of(g, a), shape_of(g, b));
    a = ir_broadcast(g, a, first);
    b = ir_broadcast(g, b, second);
    Node node = span_node(g, OP_CONCAT, a, axis, 0, first.dim[axis] + second.dim[axis]);
    node.in[1] = b;
    return graph_add(g, node);
}

Value ir_stop_grad(Graph *g, Value x)
{
    return rearrange(g, (Node){.op = OP_STOP_GRAD, .in = {x}, .shape = ir_shape(g, x)});
}

Value ir_lookup(Graph *g, Value table, Value rows)
{
    Shape entry = ir_shape(g, table);
    Shape shape = shape_batched(ir_shape(g, rows));
    if (entry.rank < 1 || shape.rank + entry.rank - 1 > MAX_RANK)
        return graph_fail(g, "cannot look up %s in a table of %s", shape_of(g, rows),
                          shape_of(g, table));
    rows = ir_broadcast(g, rows, shape);
    for (int axis = 1; axis < entry.rank; axis++)
        shape.dim[shape.rank++] = entry.dim[axis];
    return graph_add(g, (Node){.op = OP_LOOKUP, .in = {table, rows}, .shape = shape});
}

static Value reduce(Graph *g, Op op, Value x, int first, int count)
{
    if (!resolve_axes(g, x, &first, count))
        return 0;
    Node node = {.op = op, .in = {x}, .shape = ir_shape(g, x)};
    if (op != OP_BATCH_SUM && shape_span(node.shape, first, count) == 1)
        return x;
    for (int axis = first; axis < first + count; axis++)
        node.shape.dim[axis] = 1;
    node.shape.batched &= op != OP_BATCH_SUM;
    node.as.axes.first = first;
    node.as.axes.count = count;
    return graph_add(g, node);
}

Value ir_sum(Graph *g, Value x, int first, int count)
{
    return reduce(g, OP_SUM, x, first, count);
}

Value ir_largest(Graph *g, Value x, int first, int count)
{
    return reduce(g, OP_LARGEST, x, first, count);
}

Value ir_sum_per_sample(Graph *g, Value x)
{
    return ir_reshape(g, ir_sum(g, x, 0, ir_shape(g, x).rank), (Shape){0});
}

/* x without its batch axis if every row is the same; else 0. */
static Value unbatched_form(Graph *g, Value x)
{
    Node node = *graph_node(g, x);
    if (!node.shape.batched)
        return x;
    node.shape.batched = false;
    if (node.op == OP_CONST)
        return graph_add(g, node);
    if (node.op == OP_BROADCAST && !ir_shape(g, node.in[0]).batched)
        return ir_broadcast(g, node.in[0], node.shape);
    return 0;
}

Value ir_batch_sum(Graph *g, Value x, int count)
{
    Value each = unbatched_form(g, x);
    if (each)
        return ir_mul(g, ir_sum(g, each, 0, count), ir_control(g, CONTROL_LIVE));
    return reduce(g, OP_BATCH_SUM, x, 0, count);
}

Value ir_batch_mean(Graph *g, Value x, int count)
{
    Value sum = ir_batch_sum(g, x, count);
    if (g->failed)
        return 0;
    double terms = (double)shape_span(ir_shape(g, x), 0, count);
    return ir_div(g, sum, ir_scale(g, ir_control(g, CONTROL_LIVE), terms));
}
