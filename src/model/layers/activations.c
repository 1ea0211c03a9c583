#include "model/layer.h"
#include "model/padding.h"
#include "model/tensor.h"

#include <math.h>

static Value relu_lower(Lowering *lw, NO_OPTIONS, Value x)
{
    return ir_relu(lw->graph, x);
}

typedef struct {
    double slope;
} LeakyReluOptions;

static const Option leaky_relu_options[] = {
    OPTION(LeakyReluOptions, slope, NUMBER, "The slope below zero.", .fallback = "0.01",
           .range = "[-1e30, 1e30]"),
};

static Value leaky_relu_lower(Lowering *lw, const void *options, Value x)
{
    double slope = ((const LeakyReluOptions *)options)->slope;
    Graph *g = lw->graph;
    return ir_select(g, ir_less(g, ir_const(g, 0), x), x, ir_scale(g, x, slope));
}

/* The exponential never sees a positive number, whose overflow would poison the gradient. */
static Value elu_lower(Lowering *lw, NO_OPTIONS, Value x)
{
    Graph *g = lw->graph;
    Value zero = ir_const(g, 0);
    Value positive = ir_less(g, zero, x);
    return ir_select(g, positive, x, ir_expm1(g, ir_select(g, positive, zero, x)));
}

/* The constants make a mean of 0 and a variance of 1 a fixed point (Klambauer and others, 2017). */
static Value selu_lower(Lowering *lw, NO_OPTIONS, Value x)
{
    const double alpha = 1.6732632423543772;
    const double scale = 1.0507009873554805;
    Graph *g = lw->graph;
    Value slope =
        ir_select(g, ir_less(g, ir_const(g, 0), x), ir_const(g, scale), ir_const(g, scale * alpha));
    return ir_mul(g, elu_lower(lw, NULL, x), slope);
}

typedef struct {
    enum { GELU_EXACT, GELU_TANH } approximate;
} GeluOptions;

static const Option gelu_options[] = {
    OPTION(GeluOptions, approximate, CHOICE, "With tanh, the approximation that GPT-2 uses.",
           .fallback = "none", .choices = CHOICES("none", "tanh")),
};

static Value gelu_lower(Lowering *lw, const void *options, Value x)
{
    Graph *g = lw->graph;
    Value gate;
    if (((const GeluOptions *)options)->approximate == GELU_TANH) {
        Value cubic = ir_mul(g, x, ir_shift(g, ir_scale(g, tensor_square(g, x), 0.044715), 1));
        gate = ir_tanh(g, ir_scale(g, cubic, sqrt(M_2_PI)));
    } else {
        gate = ir_erf(g, ir_scale(g, x, M_SQRT1_2));
    }
    return ir_mul(g, ir_scale(g, x, 0.5), ir_shift(g, gate, 1));
}

static Value mish_lower(Lowering *lw, NO_OPTIONS, Value x)
{
    Graph *g = lw->graph;
    return ir_mul(g, x, ir_tanh(g, tensor_softplus(g, x)));
}

static Value silu_lower(Lowering *lw, NO_OPTIONS, Value x)
{
    return ir_mul(lw->graph, x, ir_sigmoid(lw->graph, x));
}

static Value tanh_lower(Lowering *lw, NO_OPTIONS, Value x)
{
    return ir_tanh(lw->graph, x);
}

static Value sigmoid_lower(Lowering *lw, NO_OPTIONS, Value x)
{
    return ir_sigmoid(lw->graph, x);
}

static Value softplus_lower(Lowering *lw, NO_OPTIONS, Value x)
{
    return tensor_softplus(lw->graph, x);
}

typedef struct {
    int axis;
} SoftmaxOptions;

static const Option softmax_options[] = {
    OPTION(SoftmaxOptions, axis, INT, "The axis along which the shares add up to 1.",
           .fallback = "-1", .range = "[-8, 7]"),
};

/* The composites act on the last axis, and transposing for them would cost more than they save. */
static Value shares_along(Graph *g, Value x, int axis, bool logarithm)
{
    Value shifted = ir_sub(g, x, ir_stop_grad(g, ir_largest(g, x, axis, 1)));
    Value weights = ir_exp(g, shifted);
    Value total = ir_sum(g, weights, axis, 1);
    return logarithm ? ir_sub(g, shifted, ir_log(g, total)) : ir_div(g, weights, total);
}

static Value lower_shares(Lowering *lw, const SoftmaxOptions *opt, Value x, bool logarithm)
{
    Graph *g = lw->graph;
    const char *who = logarithm ? "log_softmax" : "softmax";
    if (!tensor_need_channels(g, x, who))
        return 0;
    int axis = tensor_axis(g, x, opt->axis);
    bool is_last = axis == ir_shape(g, x).rank - 1;
    if (ir_shape(g, x).dim[axis] == 1)
        lowering_object(lw,
                        "%s acts on %s axis of %s, which has one element, so it always gives %d; "
                        "use sigmoid for a single score, give each class a unit, or name another "
                        "'axis'",
                        who, is_last ? "the last" : "an", lowering_shape_text(lw, x), !logarithm);
    Value scores = padding_fill_along(lw, x, axis, NEVER_LIKELY);
    if (!is_last)
        return shares_along(g, scores, axis, logarithm);
    Value y = (logarithm ? ir_log_softmax : ir_softmax)(g, scores);
    Facts *facts = lowering_facts(lw, y);
    facts->logits = x;
    facts->probabilities = !logarithm;
    return y;
}

static Value softmax_lower(Lowering *lw, const void *options, Value x)
{
    return lower_shares(lw, options, x, false);
}

static Value log_softmax_lower(Lowering *lw, const void *options, Value x)
{
    return lower_shares(lw, options, x, true);
}

#define PLAIN_ACTIVATION(type, text)                                                               \
    const LayerKind type##_layer = {{.name = #type, .help = (text)}, .lower = type##_lower}

PLAIN_ACTIVATION(relu, "max(x, 0).");
PLAIN_ACTIVATION(elu, "x above zero, and exp(x) - 1 below.");
PLAIN_ACTIVATION(selu, "An elu scaled to keep a mean of 0 and a variance of 1.");
PLAIN_ACTIVATION(mish, "x * tanh(softplus(x)).");
PLAIN_ACTIVATION(silu, "x * sigmoid(x).");
PLAIN_ACTIVATION(tanh, "The hyperbolic tangent.");
PLAIN_ACTIVATION(sigmoid, "1 / (1 + exp(-x)).");
PLAIN_ACTIVATION(softplus, "log(1 + exp(x)).");

const LayerKind softmax_layer = {
    SCHEMA("softmax", SoftmaxOptions, softmax_options, .help = "Probabilities from logits."),
    .lower = softmax_lower,
};

const LayerKind log_softmax_layer = {
    SCHEMA("log_softmax", SoftmaxOptions, softmax_options, .help = "The logarithm of softmax."),
    .lower = log_softmax_lower,
};

const LayerKind leaky_relu_layer = {
    SCHEMA("leaky_relu", LeakyReluOptions, leaky_relu_options,
           .help = "x above zero, and slope * x below."),
    .lower = leaky_relu_lower,
};

const LayerKind gelu_layer = {
    SCHEMA("gelu", GeluOptions, gelu_options,
           .help = "x times the standard normal distribution function of x."),
    .lower = gelu_lower,
};
