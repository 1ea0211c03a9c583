/* Follows the axis of steps through the graph, node by node. An op that is not known to treat each
 * step alone counts as mixing them, so a mistake here refuses a model and never lets one cheat. */
#include "model/steps_trace.h"

int steps_axis_after_reshape(Shape from, int axis, Shape to)
{
    for (int i = 0; i < to.rank; i++)
        if (to.dim[i] == from.dim[axis] && shape_span(to, 0, i) == shape_span(from, 0, axis))
            return i;
    return -1;
}

static int axis_after_view(const Node *node, int input, Shape from, int axis)
{
    switch (node->op) {
    case OP_RESHAPE:
        return steps_axis_after_reshape(from, axis, node->shape);
    case OP_TRANSPOSE:
        for (int i = 0; i < from.rank; i++)
            if (node->as.order[i] == axis)
                return i;
        return -1;
    case OP_SLICE:
        return node->as.span.axis != axis || node->as.span.start == 0 ? axis : -1;
    case OP_PAD:
    case OP_CONCAT:
        return node->as.span.axis != axis ? axis : -1;
    case OP_LOOKUP:
        return input == 1 ? axis : -1;
    default:
        return axis;
    }
}

/* Where the steps along an input's `axis` are in the node's result; -1 if the node mixes them. */
static int axis_after(const Graph *g, const Node *node, int input, int axis)
{
    Shape from = ir_shape(g, node->in[input]);
    switch (op_kind(node->op)) {
    case OP_KIND_SCALAR:
        return axis;
    case OP_KIND_VIEW:
        return axis_after_view(node, input, from, axis);
    case OP_KIND_REDUCTION: {
        int first = node->as.axes.first;
        bool covers = axis >= first && axis < first + node->as.axes.count;
        return covers || node->op == OP_BATCH_SUM ? -1 : axis;
    }
    default: {
        bool by_weights = node->op == OP_MATMUL && !ir_shape(g, node->in[1]).batched;
        return by_weights && axis < from.rank - 1 ? axis : -1;
    }
    }
}

static StepFacts trace_node(Lowering *lw, Value value)
{
    Graph *g = lw->graph;
    Node node = *graph_node(g, value);
    StepFacts facts = {0};
    for (int i = 0; i < op_arity(node.op); i++) {
        StepFacts input = lw->steps.items[node.in[i]];
        facts.mixer = facts.mixer ? facts.mixer : input.mixer;
        if (!input.has_steps)
            continue;
        int axis = axis_after(g, &node, i, input.axis);
        if (axis < 0 || (facts.has_steps && axis != facts.axis)) {
            facts.mixer = facts.mixer ? facts.mixer : node.label ? node.label : "an expression";
            continue;
        }
        facts.has_steps = true;
        facts.axis = axis;
        facts.length = facts.length ? facts.length : input.length;
    }
    if (node.op == OP_SLICE && facts.length && node.as.span.axis == facts.axis)
        facts.length = ir_min(g, facts.length, ir_const(g, (double)node.shape.dim[facts.axis]));
    return facts;
}

StepFacts *steps_trace(Lowering *lw, Value value)
{
    while (lw->steps.count <= value) {
        StepFacts facts = trace_node(lw, lw->steps.count);
        VEC_PUSH(lw->graph->arena, lw->steps, facts);
    }
    return &lw->steps.items[value];
}
