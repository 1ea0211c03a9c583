#include "model/targets.h"

#include "model/padding.h"
#include "model/scores.h"
#include "model/tensor.h"

static Value both(Graph *g, Value a, Value b)
{
    return a && b ? ir_mul(g, a, b) : a ? a : b;
}

Value target_counted(Lowering *lw, Value x)
{
    Graph *g = lw->graph;
    Value counted = lowering_facts(lw, x)->counted;
    Shape shape = ir_shape(g, counted);
    while (shape.rank < ir_shape(g, x).rank)
        shape.dim[shape.rank++] = 1;
    counted = counted ? ir_reshape(g, counted, shape) : 0;
    return both(g, counted, padding_mask(lw, x));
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

/* The value that x is a part of. */
static Value beneath_views(Lowering *lw, Value x)
{
    while (scores_source(lw, x))
        x = scores_source(lw, x);
    return x;
}

Value target_unshifted(Lowering *lw, Value target)
{
    const Graph *g = lw->graph;
    Value whole = beneath_views(lw, target);
    bool lacks_one = shape_count(ir_shape(g, target)) == shape_count(ir_shape(g, whole)) - 1;
    for (Value view = target; lacks_one && view != whole; view = scores_source(lw, view))
        if (graph_node(g, view)->op == OP_SLICE && graph_node(g, view)->as.span.start == 1)
            return whole;
    return 0;
}

void target_note_filler(Lowering *lw, Value labels, int filler)
{
    Facts *facts = lowering_facts(lw, beneath_views(lw, labels));
    facts->has_filler = true;
    facts->filler = filler;
}

void target_void_filler(Lowering *lw, Value labels)
{
    Graph *g = lw->graph;
    Facts whole = *lowering_facts(lw, beneath_views(lw, labels));
    if (!whole.has_filler || lowering_facts(lw, labels)->counted)
        return;
    Value counted = ir_sub(g, ir_const(g, 1), ir_equal(g, labels, ir_const(g, whole.filler)));
    lowering_facts(lw, labels)->counted = counted;
}

Value target_mean(Lowering *lw, Value target, Value terms)
{
    Graph *g = lw->graph;
    Value counted = padding_mask(lw, terms);
    Value pixels = lowering_facts(lw, target)->counted;
    if (pixels && !g->failed) {
        Shape shape = ir_shape(g, terms);
        int64_t count = shape_count(ir_shape(g, pixels));
        Shape by_pixel = SHAPE(count, shape_count(shape) / count);
        counted = counted ? ir_reshape(g, ir_broadcast(g, counted, shape), by_pixel) : 0;
        counted = both(g, counted, ir_reshape(g, pixels, SHAPE(count, 1)));
        terms = ir_reshape(g, terms, by_pixel);
    }
    if (!counted || g->failed)
        return tensor_mean_per_sample(g, terms);
    Value share = tensor_mean_per_sample(g, counted);
    Value count = ir_scale(g, share, (double)shape_count(ir_shape(g, terms)));
    Value sum = ir_sum_per_sample(g, ir_select(g, counted, terms, ir_const(g, 0)));
    Value mean = ir_div(g, sum, ir_max(g, count, ir_const(g, 1)));
    lowering_facts(lw, mean)->share = share;
    lw->has_shares = true;
    return mean;
}

Value target_class_weights(Lowering *lw, Value target)
{
    Value weights = lw->in_metric ? 0 : lowering_facts(lw, target)->class_weights;
    lw->weighs_classes |= weights != 0;
    return weights;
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
