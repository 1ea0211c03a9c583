/* Follows the steps and the padding of sequences through the graph, node by node. An op that is not
 * known to treat each step alone counts as mixing them, so a mistake here refuses a model and never
 * lets one see the future. */
#include "model/steps_trace.h"

enum { MIXED = -1 };

static int axis_after_reshape(Shape from, int axis, Shape to)
{
    for (int i = 0; i < to.rank; i++)
        if (to.dim[i] == from.dim[axis] && shape_span(to, 0, i) == shape_span(from, 0, axis))
            return i;
    return MIXED;
}

static int axis_after_view(const Node *node, int input, Shape from, int axis)
{
    switch (node->op) {
    case OP_RESHAPE:
        return axis_after_reshape(from, axis, node->shape);
    case OP_TRANSPOSE:
        for (int i = 0; i < from.rank; i++)
            if (node->as.order[i] == axis)
                return i;
        return MIXED;
    case OP_SLICE:
        /* A single step may be repeated at all the others. */
        return node->as.span.axis != axis || (node->as.span.start == 0 && node->shape.dim[axis] > 1)
                   ? axis
                   : MIXED;
    case OP_PAD:
    case OP_CONCAT:
        return node->as.span.axis != axis ? axis : MIXED;
    case OP_LOOKUP:
        return input == 1 ? axis : MIXED;
    default:
        return axis;
    }
}

/* Of the two axes of an operand's matrices, one is summed over. The other becomes the result's
 * rows or its columns: see ir/contraction.h. */
static int axis_after_matmul(const Node *node, int input, Shape from, int axis)
{
    Gives gives = node->as.contraction.gives;
    int rows = from.rank - 2;
    if (axis < rows)
        return axis;
    bool keeps_rows = gives == GIVES_Y || (gives == GIVES_X && input == 0);
    bool gives_rows = input == (gives == GIVES_W);
    return (axis == rows) != keeps_rows ? MIXED : gives_rows ? rows : rows + 1;
}

static bool has_one_tap(const Window *window, int axis)
{
    return axis < 2 && window->size[axis] == 1 && window->stride[axis] == 1 &&
           window->padding[axis] == 0;
}

/* Where an input's `axis` is in the node's result. */
static int axis_after(const Graph *g, const Node *node, int input, int axis)
{
    Shape from = ir_shape(g, node->in[input]);
    if (!node->shape.batched)
        return MIXED;
    switch (op_kind(node->op)) {
    case OP_KIND_SCALAR:
        return axis;
    case OP_KIND_VIEW:
        return axis_after_view(node, input, from, axis);
    case OP_KIND_REDUCTION: {
        int first = node->as.axes.first;
        return axis >= first && axis < first + node->as.axes.count ? MIXED : axis;
    }
    default:
        if (node->op == OP_CONV && input == 0 && has_one_tap(&node->as.contraction.window, axis))
            return axis;
        return node->op == OP_MATMUL ? axis_after_matmul(node, input, from, axis) : MIXED;
    }
}

static void trace_order(const Graph *g, const Node *node, int input, const StepFacts *from,
                        StepFacts *facts)
{
    facts->mixer = facts->mixer ? facts->mixer : from->mixer;
    if (!from->has_steps)
        return;
    int axis = axis_after(g, node, input, from->axis);
    if (axis != MIXED && (!facts->has_steps || axis == facts->axis)) {
        facts->has_steps = true;
        facts->axis = axis;
        if (from->previewed) {
            facts->previewed = from->previewed;
            facts->previewer = from->previewer;
        }
    } else if (!facts->mixer) {
        facts->mixer = node->label ? node->label : "an expression";
    }
}

static bool is_least_of(const Graph *g, Value least, Value other)
{
    const Node *node = graph_node(g, least);
    return least == other || (node->op == OP_MIN && (node->in[0] == other || node->in[1] == other));
}

/* Either length may be 0, for none. */
static Value shorter(Graph *g, Value a, Value b)
{
    if (!b || is_least_of(g, a, b))
        return a;
    return !a || is_least_of(g, b, a) ? b : ir_min(g, a, b);
}

/* An element is real if all that it is made from are. */
static void trace_padding(Graph *g, const Node *node, int input, const StepFacts *from,
                          StepFacts *facts)
{
    for (int axis = 0; axis < MAX_RANK; axis++) {
        Value length = from->lengths[axis];
        int to = length ? axis_after(g, node, input, axis) : MIXED;
        if (to == MIXED || node->shape.dim[to] == 1)
            continue;
        if (node->op == OP_SLICE && node->as.span.axis == axis)
            length = ir_min(g, length, ir_const(g, (double)node->shape.dim[axis]));
        facts->lengths[to] = shorter(g, facts->lengths[to], length);
    }
}

StepFacts *steps_trace(Lowering *lw, Value value)
{
    Graph *g = lw->graph;
    while (lw->steps.count <= value) {
        Node node = *graph_node(g, lw->steps.count);
        StepFacts facts = {0};
        for (int i = 0; i < op_arity(node.op); i++) {
            trace_order(g, &node, i, &lw->steps.items[node.in[i]], &facts);
            trace_padding(g, &node, i, &lw->steps.items[node.in[i]], &facts);
        }
        VEC_PUSH(g->arena, lw->steps, facts);
    }
    return &lw->steps.items[value];
}

/* The value beneath a reshape is told too, since the next reshape would skip to it. */
void steps_retrace(Lowering *lw, Value value, StepFacts facts)
{
    Graph *g = lw->graph;
    if (g->failed)
        return;
    *steps_trace(lw, value) = facts;
    Node node = *graph_node(g, value);
    if (node.op != OP_RESHAPE)
        return;
    Node back = {OP_RESHAPE, {value}, .shape = ir_shape(g, node.in[0])};
    StepFacts beneath = {0};
    trace_order(g, &back, 0, &facts, &beneath);
    trace_padding(g, &back, 0, &facts, &beneath);
    if (beneath.has_steps)
        *steps_trace(lw, node.in[0]) = beneath;
}
