/* The functions that are measured over a whole split. Each leaves a Comparison with the lowering
 * (model/comparison.h), and its own value means nothing. */
#include "model/function.h"
#include "model/padding.h"
#include "model/scores.h"
#include "model/targets.h"
#include "model/tensor.h"

#include <math.h>

static bool stands_alone(Lowering *lw, const Call *call, const char *loss)
{
    if (!lw->in_metric || lw->nesting > 1)
        graph_fail(lw->graph,
                   "%s is measured over a whole split, so it can only be one of 'metrics', with "
                   "nothing round it; for a loss, use %s",
                   call->function->name, loss);
    return !lw->graph->failed;
}

static Value leave(Lowering *lw, Comparison comparison)
{
    VEC_PUSH(lw->graph->arena, lw->comparisons, comparison);
    return ir_const(lw->graph, 0);
}

/* `actual`, with `mark` wherever the call's target does not count, or `predicted` is padding. */
static Value with_voids(Lowering *lw, const Call *call, Value predicted, Value actual, double mark)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, actual);
    Value counted = target_counted(lw, call->args[1]);
    if (counted)
        actual = ir_select(g, counted, ir_reshape(g, actual, ir_shape(g, call->args[1])),
                           ir_const(g, mark));
    Value real = padding_mask(lw, predicted);
    if (real)
        actual =
            ir_select(g, real, ir_reshape(g, actual, ir_shape(g, predicted)), ir_const(g, mark));
    return ir_reshape(g, actual, shape);
}

static Value compare_quantities(Lowering *lw, const Call *call, Measure measure)
{
    Graph *g = lw->graph;
    if (!stands_alone(lw, call, "mse"))
        return 0;
    Value predicted = call->args[0];
    Value actual = call->args[1];
    function_check_quantities(lw, call);
    if (ir_is_const(g, actual, NULL))
        actual = ir_broadcast(g, actual, ir_shape(g, predicted));
    Shape shape = ir_shape(g, actual);
    if (!shapes_alike(shape, ir_shape(g, predicted)))
        return graph_fail(g, "%s needs two values of one shape, but has %s and %s",
                          call->function->name, lowering_shape_text(lw, predicted),
                          lowering_shape_text(lw, actual));
    return leave(lw, (Comparison){measure, predicted, with_voids(lw, call, predicted, actual, NAN),
                                  shape_channels(shape), .only = EVERY_COLUMN,
                                  .field = lowering_facts(lw, actual)->field});
}

/* `chosen` where `score` is a number, and else NaN. */
static Value unless_nan(Graph *g, Value score, Value chosen)
{
    return ir_select(g, ir_equal(g, score, score), chosen, score);
}

static Value likeliest(Graph *g, Value logits)
{
    return unless_nan(g, ir_largest(g, logits, -1, 1), scores_argmax(g, logits, -1));
}

static Value class_indices(Lowering *lw, const Call *call, Value logits)
{
    Graph *g = lw->graph;
    Value labels = call->args[1];
    Shape shape = ir_shape(g, logits);
    int64_t scored = shape_channels(shape);
    int64_t classes = lowering_facts(lw, labels)->classes;
    if (target_is_per_score(lw, logits, labels)) {
        Value indices = likeliest(g, ir_reshape(g, labels, shape));
        return padding_fill(lw, padding_cut(lw, indices, 0, padding_length(lw, logits, 0)), -1);
    }
    shape.dim[shape.rank - 1] = 1;
    if (classes > scored || !shapes_alike(shape, ir_shape(g, labels)))
        return graph_fail(g,
                          "%s needs one score for each class, but has scores of the shape %s for "
                          "labels of the shape %s; give the last layer 'units: classes'",
                          call->function->name, lowering_shape_text(lw, call->args[0]),
                          lowering_shape_text(lw, labels));
    Value is_class = ir_less(g, labels, ir_const(g, (double)(classes ? classes : scored)));
    return with_voids(lw, call, likeliest(g, logits),
                      ir_select(g, is_class, labels, ir_const(g, -1)), -1);
}

/* Whether each score answers a question of its own, with a target of 0 or 1. */
static bool has_own_targets(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, call->args[0]);
    if (shape_channels(shape) > 1)
        return target_is_multi_label(lw, call->args[0], call->args[1]);
    return shapes_alike(shape, ir_shape(g, call->args[1])) &&
           !lowering_facts(lw, call->args[1])->classes;
}

static Value compare_classes(Lowering *lw, const Call *call, Measure measure)
{
    Graph *g = lw->graph;
    Value logits = scores_class_logits(lw, call->args[0]);
    if (!stands_alone(lw, call, "cross_entropy or bce") ||
        !tensor_need_channels(g, logits, call->function->name))
        return 0;
    Comparison comparison = {measure, .exclusive = !has_own_targets(lw, call)};
    if (comparison.exclusive) {
        /* One score alone is the logit of class 1. */
        if (shape_channels(ir_shape(g, logits)) == 1)
            logits = ir_pad(g, logits, -1, 1, 0);
        logits = padding_fill_along(lw, logits, -1, NEVER_LIKELY);
        comparison.actual = class_indices(lw, call, logits);
        comparison.predicted = likeliest(g, logits);
    } else {
        Facts scores = *lowering_facts(lw, call->args[0]);
        if (measure != MEASURE_AUC && scores.is_quantity && !scores.is_logit &&
            scores.target == call->args[1])
            lowering_object(lw,
                            "%s reads these scores as logits, but the loss trains them towards 0 "
                            "and 1; use bce, or write %s(output - 0.5, y)",
                            call->function->name, call->function->name);
        comparison.actual =
            with_voids(lw, call, logits, ir_less(g, ir_const(g, 0.5), call->args[1]), -1);
        comparison.predicted = unless_nan(g, logits, ir_less(g, ir_const(g, 0), logits));
    }
    if (measure == MEASURE_AUC)
        comparison.predicted = logits;
    comparison.columns = shape_channels(ir_shape(g, logits));
    bool is_binary = comparison.exclusive && comparison.columns == 2;
    comparison.only = call->count > 2 ? call_index(lw, call, 2, comparison.columns)
                      : is_binary     ? 1
                                      : EVERY_COLUMN;
    return leave(lw, comparison);
}

#define OF_CLASSES(id, measure)                                                                    \
    static Value id##_lower(Lowering *lw, const Call *call)                                        \
    {                                                                                              \
        return compare_classes(lw, call, measure);                                                 \
    }                                                                                              \
    const Function id##_function = {.name = #id,                                                   \
                                    .usage = "logits, labels[, class]",                            \
                                    .least = 2,                                                    \
                                    .most = 3,                                                     \
                                    .lower = id##_lower,                                           \
                                    .compares = true,                                              \
                                    .whole_split = true,                                           \
                                    .maximize = true}

OF_CLASSES(auc, MEASURE_AUC);
OF_CLASSES(f1, MEASURE_F1);
OF_CLASSES(precision, MEASURE_PRECISION);
OF_CLASSES(recall, MEASURE_RECALL);
OF_CLASSES(iou, MEASURE_IOU);
OF_CLASSES(dice, MEASURE_F1);

static Value rmse_lower(Lowering *lw, const Call *call)
{
    return compare_quantities(lw, call, MEASURE_RMSE);
}

static Value r2_lower(Lowering *lw, const Call *call)
{
    return compare_quantities(lw, call, MEASURE_R2);
}

static Value perplexity_lower(Lowering *lw, const Call *call)
{
    if (!stands_alone(lw, call, "cross_entropy"))
        return 0;
    Value loss = cross_entropy_function.lower(lw, call);
    Value share = lowering_facts(lw, loss)->share;
    return leave(lw, (Comparison){MEASURE_PERPLEXITY, loss, share ? share : ir_const(lw->graph, 1),
                                  .columns = 1, .only = EVERY_COLUMN});
}

const Function perplexity_function = {
    .name = "perplexity",
    .usage = "logits, labels",
    .least = 2,
    .most = 2,
    .lower = perplexity_lower,
    .compares = true,
    .whole_split = true,
    .labels = 2,
};

const Function rmse_function = {
    .name = "rmse",
    .usage = "prediction, target",
    .least = 2,
    .most = 2,
    .lower = rmse_lower,
    .compares = true,
    .whole_split = true,
};

const Function r2_function = {
    .name = "r2",
    .usage = "prediction, target",
    .least = 2,
    .most = 2,
    .lower = r2_lower,
    .compares = true,
    .whole_split = true,
    .maximize = true,
};
