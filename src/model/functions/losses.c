#include "model/function.h"
#include "model/padding.h"
#include "model/scores.h"
#include "model/targets.h"
#include "model/tensor.h"

#include <float.h>
#include <math.h>

/* The second argument in the shape of the first. Broadcasting one against the other would give a
 * plausible and wrong loss, so only a constant number may differ in shape. */
static Value target_of(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    Value target = call->args[1];
    Shape wanted = ir_shape(g, call->args[0]);
    Shape shape = ir_shape(g, target);
    if (!shape.batched && shape.rank == 0)
        return target;
    if (shapes_alike(shape, wanted))
        return ir_reshape(g, target, wanted);
    return graph_fail(g, "%s needs two values of one shape, but has %s and %s%s",
                      call->function->name, shape_text(g->arena, wanted),
                      shape_text(g->arena, shape),
                      lowering_facts(lw, target)->classes
                          ? "; for class labels use cross_entropy, or one_hot(labels)"
                          : "");
}

static Value difference(Lowering *lw, const Call *call)
{
    int classes = lowering_facts(lw, call->args[1])->classes;
    bool is_quantity = !lw->in_metric && scores_binary_logits(lw, call->args[0]) == call->args[0];
    lowering_facts(lw, call->args[0])->is_quantity |= is_quantity;
    function_check_quantities(lw, call);
    if (is_quantity && classes == 2 &&
        shapes_alike(ir_shape(lw->graph, call->args[0]), ir_shape(lw->graph, call->args[1])))
        lowering_object(lw,
                        "%s would train this score towards 0 and 1, but metrics and predict read "
                        "the one score of two classes as a logit; use bce, or end with a sigmoid",
                        call->function->name);
    return ir_sub(lw->graph, call->args[0], target_of(lw, call));
}

/* Over the pixels that count. A comparison means the same if it is written the other way round. */
static Value mean_over_target(Lowering *lw, const Call *call, Value terms)
{
    return target_mean(lw, call->args[lowering_facts(lw, call->args[0])->counted ? 0 : 1], terms);
}

static Value mse_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    Value mean = mean_over_target(lw, call, tensor_square(g, difference(lw, call)));
    lowering_facts(lw, mean)->one_square = shape_count(ir_shape(g, call->args[0])) == 1;
    return mean;
}

static Value mae_lower(Lowering *lw, const Call *call)
{
    return mean_over_target(lw, call, ir_abs(lw->graph, difference(lw, call)));
}

static Value huber_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    double delta = call_number(lw, call, 2, 1, 0, FLT_MAX);
    Value error = difference(lw, call);
    Value size = ir_abs(g, error);
    Value near = ir_scale(g, tensor_square(g, error), 0.5);
    Value far = ir_scale(g, ir_shift(g, size, -delta / 2), delta);
    return mean_over_target(lw, call,
                            ir_select(g, ir_less(g, size, ir_const(g, delta)), near, far));
}

/* -t log s(x) - (1 - t) log(1 - s(x)) = softplus(x) - t x. With weights for the two classes, it is
 * w1 t (softplus(x) - x) + w0 (1 - t) softplus(x). */
static Value bce_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    Value logits = scores_binary_logits(lw, call->args[0]);
    int classes = lowering_facts(lw, call->args[1])->classes;
    if (classes > 2)
        return graph_fail(g, "bce is for two classes, but the labels have %d; use cross_entropy",
                          classes);
    lowering_facts(lw, call->args[1])->is_chance |= !lw->in_metric;
    lowering_facts(lw, logits)->is_logit |= !lw->in_metric && logits == call->args[0];
    Value ones = target_of(lw, call);
    Value total = ir_const(g, 1);
    Value weights = target_class_weights(lw, call->args[1]);
    if (weights) {
        Shape each = ir_shape(g, weights);
        each = each.rank == 1 ? (Shape){0} : SHAPE(each.dim[1]);
        Value of_zeros = ir_reshape(g, ir_slice(g, weights, 0, 0, 1), each);
        Value of_ones = ir_reshape(g, ir_slice(g, weights, 0, 1, 2), each);
        total = tensor_blend(g, of_zeros, of_ones, ones);
        ones = ir_mul(g, ones, of_ones);
    }
    Value terms = ir_sub(g, ir_mul(g, tensor_softplus(g, logits), total), ir_mul(g, ones, logits));
    return mean_over_target(lw, call, terms);
}

/* From N(mu, sigma^2) to N(0, 1): (mu^2 + sigma^2 - 1) / 2 - log sigma */
static Value kl_normal_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    Value log_sigma = target_of(lw, call);
    Value excess =
        ir_add(g, tensor_square(g, call->args[0]), ir_expm1(g, ir_scale(g, log_sigma, 2)));
    Value terms = ir_sub(g, ir_scale(g, excess, 0.5), log_sigma);
    return ir_sum_per_sample(g, padding_fill(lw, terms, 0));
}

static Value normal_nll_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    Value z = call->args[0];
    Shape shape = ir_shape(g, z);
    Value count = padding_count(lw, z, 0, shape.rank);
    Value squares = ir_sum_per_sample(g, tensor_square(g, padding_fill(lw, z, 0)));
    Value constant =
        ir_scale(g, count ? count : ir_const(g, (double)shape_count(shape)), log(2 * M_PI) / 2);
    return ir_add(g, ir_scale(g, squares, 0.5), constant);
}

const Function mse_function = {"mse", "prediction, target", 2, 2, mse_lower, .compares = true};
const Function mae_function = {"mae", "prediction, target", 2, 2, mae_lower, .compares = true};
const Function normal_nll_function = {"normal_nll", "z", 1, 1, normal_nll_lower, .minimize = true};

const Function kl_normal_function = {
    .name = "kl_normal",
    .usage = "mu, log_sigma",
    .least = 2,
    .most = 2,
    .lower = kl_normal_lower,
    .minimize = true,
};

const Function huber_function = {
    .name = "huber",
    .usage = "prediction, target[, delta]",
    .least = 2,
    .most = 3,
    .lower = huber_lower,
    .compares = true,
};

const Function bce_function = {
    .name = "bce",
    .usage = "logits, target",
    .least = 2,
    .most = 2,
    .lower = bce_lower,
    .compares = true,
    .chance = 2,
};
