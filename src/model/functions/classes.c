/* Functions of class labels. Logits are [..., classes] and labels [...]; with leading axes, as in
 * segmentation, the result is the mean over those that count. */
#include "model/function.h"
#include "model/padding.h"
#include "model/scores.h"
#include "model/steps.h"
#include "model/targets.h"
#include "model/tensor.h"

static Value one_hot_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    Value labels = call->args[0];
    int known = lowering_facts(lw, labels)->classes;
    int64_t classes = call_count(lw, call, 1, known, MAX_ELEMENTS);
    Shape shape = ir_shape(g, labels);
    if (classes == 0)
        return graph_fail(
            g, "this is not a field with classes, so give their number: one_hot(labels, 10)");
    if (classes < known)
        return graph_fail(g, "one_hot is given %lld class%s, but its labels have %d",
                          (long long)classes, classes == 1 ? "" : "es", known);
    if (shape.rank == MAX_RANK)
        return graph_fail(g, "one_hot would make more than %d axes", MAX_RANK);
    if (shape.rank == 0 || shape_channels(shape) > 1 || steps_one_by_one(lw))
        shape.dim[shape.rank++] = 1;
    Value hot = ir_equal(g, ir_reshape(g, labels, shape), ir_iota(g, classes));
    lowering_facts(lw, hot)->distribution = true;
    target_pass_counted(lw, labels, hot);
    return hot;
}

/* The first argument, or the logits beneath it if it is a softmax or a lone sigmoid. If it has a
 * score for each step, of which the label picks one, padding has no chance. */
static Value logits_of(Lowering *lw, const Call *call)
{
    Value x = call->args[0];
    if (lowering_facts(lw, x)->logits || shape_channels(ir_shape(lw->graph, x)) == 1)
        x = scores_logits(lw, x);
    return padding_fill_along(lw, x, -1, NEVER_LIKELY);
}

/* The second argument as [..., 1], once it is known to fit the logits. Of one-hot rows or
 * probabilities, the likeliest class. */
static Value labels_of(Lowering *lw, const Call *call, Value logits, int64_t scored)
{
    Graph *g = lw->graph;
    const char *name = call->function->name;
    Value labels = call->args[1];
    if (!tensor_need_channels(g, logits, name))
        return 0;
    Shape shape = ir_shape(g, logits);
    if (target_is_per_score(lw, call->args[0], labels))
        return scores_argmax(g, ir_reshape(g, labels, shape), -1);
    shape.dim[shape.rank - 1] = 1;
    const char *field = lowering_facts(lw, labels)->field;
    if (field && shape.rank == 1 && ir_shape(g, labels).rank == 1 &&
        shape_count(ir_shape(g, labels)) > 1)
        return graph_fail(
            g,
            "%s needs one label a sample, or a probability for each score, but %s has "
            "the shape %s; pick a column with data.fields.%s.column",
            name, field, lowering_shape_text(lw, labels), field);
    Shape rows = ir_shape(g, labels);
    int64_t width = shape_channels(rows);
    if (field && width > 1 && rows.rank == shape.rank && lowering_facts(lw, labels)->classes == 2 &&
        shape_count(rows) == shape_count(shape) * width)
        return graph_fail(g,
                          "%s has scores of the shape %s, but %s has the shape %s; if it is "
                          "one-hot, give the last layer %lld units or filters",
                          name, lowering_shape_text(lw, call->args[0]), field,
                          lowering_shape_text(lw, labels), (long long)width);
    if (!shapes_alike(shape, ir_shape(g, labels)))
        return graph_fail(
            g,
            "%s needs one score for each class, but has scores of the shape %s for labels of the "
            "shape %s; end the model with %s and {type: dense, units: classes}",
            name, lowering_shape_text(lw, call->args[0]), lowering_shape_text(lw, labels),
            shape.rank == 2 ? "global_avg_pool, or a recurrent layer's 'output: last',"
                            : "flatten");
    int classes = lowering_facts(lw, labels)->classes;
    if (classes > scored)
        return graph_fail(g,
                          "%s has scores of the shape %s, but the labels have %d classes; give the "
                          "last layer 'units: classes'%s",
                          name, lowering_shape_text(lw, call->args[0]), classes,
                          classes == 2 ? ", or use bce" : "");
    return ir_reshape(g, labels, shape);
}

/* The labelled channel of x, as [..., 1]. */
static Value pick(Graph *g, Value x, Value labels)
{
    Value wanted = ir_equal(g, ir_iota(g, shape_channels(ir_shape(g, x))), labels);
    return ir_sum(g, ir_select(g, wanted, x, ir_const(g, 0)), -1, 1);
}

/* Each class's share of the target, times its weight. */
static Value weighed_shares(Lowering *lw, Value target, Shape shape, Value weights)
{
    Graph *g = lw->graph;
    Facts *facts = lowering_facts(lw, target);
    facts->distribution = true;
    if (facts->field && facts->classes && ir_shape(g, target).rank == 1)
        lowering_object(lw,
                        "cross_entropy needs one class a sample, but the rows of %s are not "
                        "one-hot; for several labels a sample, use bce",
                        facts->field);
    else if (facts->field && facts->classes && weights)
        return graph_fail(g,
                          "class_weights needs a class number for each step or pixel, but %s is "
                          "one-hot; save its argmax instead",
                          facts->field);
    Value shares = ir_reshape(g, target, shape);
    return weights ? ir_mul(g, shares, weights) : shares;
}

static Value loss_of_shares(Lowering *lw, Value logits, Value target, Value weights,
                            double smoothing)
{
    Graph *g = lw->graph;
    Value shifted = tensor_below_largest(g, logits);
    Value log_total = tensor_log_sum_exp(g, shifted);
    Value shares = weighed_shares(lw, target, ir_shape(g, logits), weights);
    Value loss = ir_sum(g, ir_mul(g, shares, ir_sub(g, log_total, shifted)), -1, 1);
    if (smoothing == 0)
        return loss;
    Value uniform = ir_sub(g, log_total, tensor_mean(g, shifted, -1, 1));
    return tensor_lerp(g, loss, weights ? ir_mul(g, uniform, ir_sum(g, shares, -1, 1)) : uniform,
                       smoothing);
}

/* A target of the logits' own shape holds probabilities, as in distillation. */
static Value cross_entropy_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    Value logits = logits_of(lw, call);
    Value target = call->args[1];
    Shape shape = ir_shape(g, logits);
    int64_t classes = shape_channels(shape);
    double smoothing = call_number(lw, call, 2, 0, 0, 1);
    if (classes == 1)
        return graph_fail(g,
                          "cross_entropy needs a score for each class, but has the shape %s; give "
                          "the last layer 'units: classes', or use bce",
                          shape_text(g->arena, shape));

    lowering_facts(lw, call->args[0])->is_class_logit |= !lw->in_metric;
    if (smoothing > 0 && padding_length(lw, logits, -1))
        return graph_fail(g, "cross_entropy cannot smooth labels that pick among padded steps");

    Value weights = target_class_weights(lw, target);
    if (weights && ir_shape(g, weights).rank > 1)
        weights = ir_reshape(g, ir_slice(g, weights, 0, 1, 2), SHAPE(classes));
    if (target_is_per_score(lw, logits, target))
        return target_mean(lw, target, loss_of_shares(lw, logits, target, weights, smoothing));
    Value labels = labels_of(lw, call, logits, classes);
    Value loss = ir_cross_entropy(g, logits, labels, smoothing);
    return target_mean(lw, target, weights ? ir_mul(g, loss, ir_lookup(g, weights, labels)) : loss);
}

/* One score alone is the logit of class 1, and so is each of several labels' scores. */
static Value accuracy_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    Value target = call->args[1];
    Value logits = scores_class_logits(lw, call->args[0]);
    Value chosen = ir_less(g, ir_const(g, 0), logits);
    Value labels;
    if (target_is_multi_label(lw, call->args[0], target)) {
        labels = ir_less(g, ir_const(g, 0.5), ir_reshape(g, target, ir_shape(g, logits)));
    } else {
        int64_t classes = shape_channels(ir_shape(g, logits));
        labels = labels_of(lw, call, logits, max64(classes, 2));
        if (classes > 1)
            chosen = scores_argmax(g, padding_fill_along(lw, logits, -1, NEVER_LIKELY), -1);
    }
    return target_mean(lw, target, ir_equal(g, chosen, labels));
}

/* Counts the classes that do not come after the label's; a NaN comes after nothing. */
static Value top_k_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    Value logits = logits_of(lw, call);
    int64_t classes = shape_channels(ir_shape(g, logits));
    int64_t k = call_count(lw, call, 2, 5, MAX_ELEMENTS);
    if (target_is_multi_label(lw, call->args[0], call->args[1]))
        return graph_fail(g,
                          "top_k needs one class a sample, but has several labels; use accuracy, "
                          "f1 or auc");
    Value labels = labels_of(lw, call, logits, classes);
    Value own = pick(g, logits, labels);
    Value later = ir_less(g, labels, ir_iota(g, classes));
    Value after = ir_select(g, ir_equal(g, logits, own), later, ir_less(g, logits, own));
    Value beaten = ir_sum(g, after, -1, 1);
    return target_mean(lw, call->args[1],
                       ir_less(g, ir_const(g, (double)(classes - k - 1)), beaten));
}

const Function one_hot_function = {
    .name = "one_hot",
    .usage = "labels[, classes]",
    .least = 1,
    .most = 2,
    .lower = one_hot_lower,
    .labels = 1,
};

const Function cross_entropy_function = {
    .name = "cross_entropy",
    .usage = "logits, labels[, smoothing]",
    .least = 2,
    .most = 3,
    .lower = cross_entropy_lower,
    .compares = true,
    .labels = 2,
};

const Function accuracy_function = {
    .name = "accuracy",
    .usage = "logits, labels",
    .least = 2,
    .most = 2,
    .lower = accuracy_lower,
    .compares = true,
    .maximize = true,
    .labels = 2,
};

const Function top_k_function = {
    .name = "top_k",
    .usage = "logits, labels[, k]",
    .least = 2,
    .most = 3,
    .lower = top_k_lower,
    .compares = true,
    .maximize = true,
    .labels = 2,
};
