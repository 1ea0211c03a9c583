/* States once more, apart from the builders, how each op's shape follows from its inputs'. */
#include "ir/build.h"

static bool equal_but_for_axis(Shape a, Shape b, int axis)
{
    b.dim[axis] = a.dim[axis];
    return axis < a.rank && shape_equal(a, b);
}

static bool is_valid_view(const Node *node, Shape a, Shape b)
{
    Shape y = node->shape;
    int axis = node->as.span.axis;
    bool valid = y.rank == a.rank && y.batched == a.batched;
    switch (node->op) {
    case OP_RESHAPE:
        return y.batched == a.batched && shape_count(y) == shape_count(a);
    case OP_TRANSPOSE:
        for (int i = 0; i < y.rank; i++)
            valid &= y.dim[i] == a.dim[node->as.order[i]];
        return valid;
    case OP_BROADCAST:
        valid = y.rank == a.rank && y.batched >= a.batched;
        for (int i = 0; i < y.rank; i++)
            valid &= a.dim[i] == 1 || a.dim[i] == y.dim[i];
        return valid;
    case OP_SLICE:
        return equal_but_for_axis(y, a, axis) && node->as.span.start + y.dim[axis] <= a.dim[axis];
    case OP_PAD:
        return equal_but_for_axis(y, a, axis) && node->as.span.start + a.dim[axis] <= y.dim[axis];
    case OP_CONCAT:
        return equal_but_for_axis(y, a, axis) && equal_but_for_axis(y, b, axis) &&
               y.dim[axis] == a.dim[axis] + b.dim[axis];
    case OP_LOOKUP:
        return b.batched && shape_count(y) == shape_count(b) * shape_span(a, 1, a.rank - 1);
    default:
        return shape_equal(y, a);
    }
}

static bool is_valid_reduction(const Node *node, Shape x)
{
    for (int i = 0; i < node->as.axes.count; i++)
        x.dim[node->as.axes.first + i] = 1;
    if (node->op == OP_BATCH_SUM && (!x.batched || node->as.axes.first != 0))
        return false;
    x.batched &= node->op != OP_BATCH_SUM;
    return shape_equal(node->shape, x);
}

static bool slides(const Window *window, Shape x, Shape y)
{
    return x.batched && y.batched && x.rank == 3 && y.rank == 3 &&
           y.dim[0] == window_output(window, 0, x.dim[0]) &&
           y.dim[1] == window_output(window, 1, x.dim[1]);
}

static bool pools(const Window *window, Shape x, Shape y)
{
    return slides(window, x, y) && x.dim[2] == y.dim[2];
}

static bool convolves(const Window *window, ProductShapes s)
{
    return slides(window, s.x, s.y) &&
           shape_equal(s.w, SHAPE(s.y.dim[2], window->size[0], window->size[1],
                                  s.x.dim[2] / window->groups));
}

static bool multiplies(ProductShapes s)
{
    int batch_axes = s.w.rank - 2;
    bool fits = matmul_shares_weights(s)
                    ? batch_axes == 0 && s.x.rank > 0
                    : batch_axes >= 0 && s.x.rank == s.w.rank && s.x.batched == s.w.batched;
    if (!fits)
        return false;
    Shape w = {s.w.batched, .rank = s.w.rank};
    for (int axis = 0; axis < batch_axes; axis++)
        w.dim[axis] = s.x.dim[axis];
    w.dim[batch_axes] = shape_channels(s.y);
    w.dim[batch_axes + 1] = shape_channels(s.x);
    return equal_but_for_axis(s.x, s.y, s.x.rank - 1) && shape_equal(s.w, w);
}

static bool recurs(const Graph *g, const Node *node)
{
    const Recurrence *r = &node->as.recurrence;
    int64_t lines = (int64_t)r->gates * r->units;
    Shape gates = shape_batched(SHAPE(r->steps, lines));
    Shape tape = shape_batched(SHAPE(r->steps, (int64_t)TAPE_PARTS * r->units));
    Shape y = shape_batched(r->last_only ? SHAPE(r->units) : SHAPE(r->steps, r->units));
    bool forward = node->op == OP_RECUR;
    return shape_equal(ir_shape(g, node->in[0]), forward ? gates : tape) &&
           shape_equal(ir_shape(g, node->in[1]), SHAPE(lines, r->units)) &&
           shape_equal(ir_shape(g, node->in[2]), forward ? SHAPE(2, lines) : y) &&
           shape_equal(ir_shape(g, node->in[3]), shape_batched((Shape){0})) &&
           shape_equal(node->shape, forward ? y : gates);
}

static bool is_valid_structured(const Node *node, Shape a, Shape b)
{
    const Window *window = &node->as.window;
    Shape out = node->shape;
    switch (node->op) {
    case OP_MAX_POOL_GRAD:
        return pools(window, out, a) && shape_equal(a, b);
    case OP_SUM_POOL_GRAD:
        return pools(window, out, a);
    case OP_MATMUL:
        return multiplies(contraction_shapes(node->as.contraction.gives, a, b, out));
    case OP_CONV:
        return convolves(&node->as.contraction.window,
                         contraction_shapes(node->as.contraction.gives, a, b, out));
    case OP_LOOKUP_GRAD:
        return a.batched && b.batched && !out.batched &&
               shape_count(b) == shape_count(a) * shape_span(out, 1, out.rank - 1);
    default:
        return pools(window, a, out);
    }
}

static bool is_valid(const Graph *g, Value value)
{
    const Node *node = graph_node(g, value);
    bool alike = true;
    for (int i = 0; i < MAX_INPUTS; i++) {
        if (i < op_arity(node->op) ? node->in[i] <= 0 || node->in[i] >= value : node->in[i] != 0)
            return false;
        alike &= !node->in[i] || shape_equal(ir_shape(g, node->in[i]), node->shape);
    }
    if (node->op == OP_RECUR || node->op == OP_RECUR_GRAD)
        return recurs(g, node);
    if (node->op == OP_RESULT)
        return node->as.result > 0 &&
               node->as.result < op_result_count(graph_node(g, node->in[0])->op);
    Shape a = ir_shape(g, node->in[0]);
    Shape b = ir_shape(g, node->in[1]);
    switch (op_kind(node->op)) {
    case OP_KIND_SOURCE:
        return node->op != OP_STATE ||
               shape_equal(node->shape, g->state->slots.items[node->as.slot].shape);
    case OP_KIND_SCALAR:
        return alike;
    case OP_KIND_COLLECTIVE:
        return alike && !node->shape.batched;
    case OP_KIND_VIEW:
        return is_valid_view(node, a, b);
    case OP_KIND_REDUCTION:
        return is_valid_reduction(node, a);
    default:
        return is_valid_structured(node, a, b);
    }
}

bool graph_verify(const Graph *g, Error *error)
{
    if (!graph_check(g, error))
        return false;
    for (Value value = 1; value < g->nodes.count; value++)
        if (!is_valid(g, value))
            return error_set(error, STATUS_SYSTEM, "node %d (%s) does not fit its inputs", value,
                             op_name(graph_node(g, value)->op));
    return true;
}
