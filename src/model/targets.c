#include "model/targets.h"

#include "model/steps.h"
#include "model/tensor.h"

Value target_counted(Lowering *lw, Value x)
{
    Graph *g = lw->graph;
    Value counted = lowering_facts(lw, x)->counted;
    if (!counted)
        return steps_real(lw, x); /* which may lie along any axis */
    Shape shape = ir_shape(g, counted);
    while (shape.rank < ir_shape(g, x).rank)
        shape.dim[shape.rank++] = 1;
    return ir_reshape(g, counted, shape);
}

void target_pass_counted(Lowering *lw, Value from, Value result)
{
    Value counted = lowering_facts(lw, from)->counted;
    Shape pixels = ir_shape(lw->graph, counted);
    Shape shape = ir_shape(lw->graph, result);
    bool fits = counted && result && shape.batched && pixels.rank <= shape.rank;
    for (int axis = 0; fits && axis < pixels.rank; axis++)
        fits = pixels.dim[axis] == shape.dim[axis];
    if (fits && !lowering_facts(lw, result)->counted)
        lowering_facts(lw, result)->counted = counted;
}

static Value counted_sum(Graph *g, Value counted, Value terms)
{
    int64_t pixels = shape_count(ir_shape(g, counted));
    terms = ir_reshape(g, terms, SHAPE(pixels, shape_count(ir_shape(g, terms)) / pixels));
    counted = ir_reshape(g, counted, SHAPE(pixels, 1));
    return ir_sum_per_sample(g, ir_select(g, counted, terms, ir_const(g, 0)));
}

Value target_mean(Lowering *lw, Value target, Value terms)
{
    Graph *g = lw->graph;
    Value counted = lowering_facts(lw, target)->counted;
    if (!counted || g->failed)
        return tensor_mean_per_sample(g, terms);
    Value share = tensor_mean_per_sample(g, counted);
    Value count = ir_scale(g, share, (double)shape_count(ir_shape(g, terms)));
    Value mean = ir_div(g, counted_sum(g, counted, terms), ir_max(g, count, ir_const(g, 1)));
    lowering_facts(lw, mean)->share = share;
    return mean;
}

Value target_class_weights(Lowering *lw, Value target)
{
    Value weights = lw->in_metric ? 0 : lowering_facts(lw, target)->class_weights;
    lw->weighs_classes |= weights != 0;
    return weights;
}

static Value beneath_sigmoid(Graph *g, Value x, int views)
{
    Node node = *graph_node(g, x);
    if (node.op == OP_SIGMOID)
        return node.in[0];
    if (views == 0 || (node.op != OP_RESHAPE && node.op != OP_TRANSPOSE && node.op != OP_SLICE))
        return 0;
    node.in[0] = beneath_sigmoid(g, node.in[0], views - 1);
    return node.in[0] ? graph_add(g, node) : 0;
}

Value scores_beneath_sigmoid(Graph *g, Value x)
{
    return beneath_sigmoid(g, x, LOWERING_MAX_NESTING);
}

Value scores_logits(Lowering *lw, Value x)
{
    Value logits = lowering_facts(lw, x)->logits;
    if (!logits)
        logits = scores_beneath_sigmoid(lw->graph, x);
    return logits ? logits : x;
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

bool target_is_per_score(Lowering *lw, Value scores, Value target)
{
    Shape shape = ir_shape(lw->graph, scores);
    return shape_channels(shape) > 1 && shapes_alike(shape, ir_shape(lw->graph, target)) &&
           lowering_facts(lw, target)->classes <= 2;
}

bool target_is_multi_label(Lowering *lw, Value scores, Value target)
{
    Facts facts = *lowering_facts(lw, target);
    return target_is_per_score(lw, scores, target) && !facts.distribution && !facts.probabilities &&
           !lowering_facts(lw, scores)->logits;
}
