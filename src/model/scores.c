#include "model/scores.h"

#include "ir/recompute.h"
#include "model/padding.h"

#include <float.h>

/* Which of the node's inputs holds its elements, if it only picks, moves or masks them; or -1. */
static int source_input(Lowering *lw, const Node *node)
{
    if (node->op == OP_RESHAPE || node->op == OP_TRANSPOSE || node->op == OP_SLICE ||
        recompute_is_seal(lw->graph, node))
        return 0;
    return padding_is_fill(lw, node) ? 1 : -1;
}

Value scores_source(Lowering *lw, Value x)
{
    const Node *node = graph_node(lw->graph, x);
    int input = source_input(lw, node);
    return input < 0 ? 0 : node->in[input];
}

static bool keeps_channels(const Graph *g, const Node *node, Value source)
{
    int last = node->shape.rank - 1;
    return shape_channels(node->shape) == shape_channels(ir_shape(g, source)) &&
           (node->op != OP_TRANSPOSE || node->as.order[last] == last);
}

static void follow_softmax(Lowering *lw, Value x, int views)
{
    Node node = *graph_node(lw->graph, x);
    int input = source_input(lw, &node);
    if (input < 0 || views == 0 || lowering_facts(lw, x)->logits ||
        !keeps_channels(lw->graph, &node, node.in[input]))
        return;
    follow_softmax(lw, node.in[input], views - 1);
    Facts source = *lowering_facts(lw, node.in[input]);
    if (!source.logits)
        return;
    node.in[input] = source.logits;
    Value logits = graph_add(lw->graph, node);
    lowering_facts(lw, x)->logits = logits;
    lowering_facts(lw, x)->probabilities = source.probabilities;
}

void scores_follow_softmax(Lowering *lw, Value x)
{
    enum { MOST_VIEWS = 16 }; /* that one layer or subscript makes */
    follow_softmax(lw, x, MOST_VIEWS);
}

static Value beneath_sigmoid(Lowering *lw, Value x, int views)
{
    Node node = *graph_node(lw->graph, x);
    if (node.op == OP_SIGMOID)
        return node.in[0];
    int input = source_input(lw, &node);
    if (input < 0 || views == 0)
        return 0;
    node.in[input] = beneath_sigmoid(lw, node.in[input], views - 1);
    return node.in[input] ? graph_add(lw->graph, node) : 0;
}

Value scores_beneath_sigmoid(Lowering *lw, Value x)
{
    return beneath_sigmoid(lw, x, LOWERING_MAX_NESTING);
}

/* Whether x is a softmax, or some of its channels. */
static bool is_of_softmax(Lowering *lw, Value x)
{
    while (x && !lowering_facts(lw, x)->probabilities)
        x = scores_source(lw, x);
    return x != 0;
}

Value scores_binary_logits(Lowering *lw, Value x)
{
    Graph *g = lw->graph;
    if (is_of_softmax(lw, x)) {
        Value least = ir_const(g, FLT_EPSILON);
        Value against = ir_max(g, ir_sub(g, ir_const(g, 1), x), least);
        return ir_log(g, ir_div(g, ir_max(g, x, least), against));
    }
    Value logits = scores_beneath_sigmoid(lw, x);
    return logits ? logits : x;
}

Value scores_logits(Lowering *lw, Value x)
{
    Value logits = lowering_facts(lw, x)->logits;
    logits = logits ? logits : scores_beneath_sigmoid(lw, x);
    return logits ? logits : x;
}

Value scores_class_logits(Lowering *lw, Value x)
{
    Shape shape = ir_shape(lw->graph, x);
    if (shape.rank == 0 && !lowering_facts(lw, x)->field)
        return ir_reshape(lw->graph, scores_binary_logits(lw, x), SHAPE(1));
    return shape_channels(shape) == 1 ? scores_binary_logits(lw, x) : scores_logits(lw, x);
}

Value scores_argmax(Graph *g, Value x, int axis)
{
    Shape shape = ir_shape(g, x);
    axis += axis < 0 ? shape.rank : 0;
    Shape along = {.rank = shape.rank - axis};
    for (int i = 0; i < along.rank; i++)
        along.dim[i] = i == 0 ? shape.dim[axis] : 1;
    Value index = ir_reshape(g, ir_iota(g, shape.dim[axis]), along);
    Value wins = ir_equal(g, x, ir_largest(g, x, axis, 1));
    Value order = ir_select(g, wins, ir_neg(g, index), ir_const(g, -(double)shape.dim[axis]));
    return ir_neg(g, ir_largest(g, order, axis, 1));
}
