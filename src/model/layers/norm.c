/* Normalisation within a sample. */
#include "model/layers/norm.h"

#include "model/layers/weights.h"
#include "model/steps.h"
#include "model/tensor.h"

typedef struct {
    double eps;
    int groups;
    bool bias;
} NormOptions;

#define EPS_OPTION                                                                                 \
    OPTION(NormOptions, eps, NUMBER, "Added to the variance.", .fallback = "1e-5",                 \
           .range = "(0, 1e30]")

static const Option layer_norm_options[] = {
    EPS_OPTION,
    OPTION(NormOptions, bias, BOOL, "Add a learned bias.", .fallback = "true"),
};

static const Option rms_norm_options[] = {
    OPTION(NormOptions, eps, NUMBER, "Added to the mean square.", .fallback = "1e-6",
           .range = "(0, 1e30]"),
};

static const Option group_norm_options[] = {
    OPTION(NormOptions, groups, INT, "How many groups the channels form.", .required = true,
           .range = "[1, inf)"),
    EPS_OPTION,
};

/* The bit of the last axis, for a norm over that; 0 if there is none. */
static unsigned last_axis(Lowering *lw, Value x, const char *who)
{
    if (!tensor_need_channels(lw->graph, x, who))
        return 0;
    if (shape_channels(ir_shape(lw->graph, x)) == 1)
        lowering_object(lw,
                        "%s acts on the last axis of %s, which has one element, so that element's "
                        "size is lost; flatten first, or use group_norm with 'groups: 1'",
                        who, lowering_shape_text(lw, x));
    return 1U << (ir_shape(lw->graph, x).rank - 1);
}

static Value times_weight(Lowering *lw, Value x)
{
    Shape channels = SHAPE(shape_channels(ir_shape(lw->graph, x)));
    return ir_mul(lw->graph, x, lowering_parameter(lw, "weight", channels, (Init){.mean = 1}));
}

Value layer_norm_apply(Lowering *lw, Value x, double eps, bool bias)
{
    unsigned axes = last_axis(lw, x, "layer_norm");
    return axes
               ? (bias ? weights_affine : times_weight)(lw, ir_standardize(lw->graph, x, axes, eps))
               : 0;
}

Value rms_norm_apply(Lowering *lw, Value x, double eps)
{
    unsigned axes = last_axis(lw, x, "rms_norm");
    return axes ? times_weight(lw, ir_rms_normalize(lw->graph, x, axes, eps)) : 0;
}

static Value layer_norm_lower(Lowering *lw, const void *options, Value x)
{
    const NormOptions *opt = options;
    return layer_norm_apply(lw, x, opt->eps, opt->bias);
}

static Value rms_norm_lower(Lowering *lw, const void *options, Value x)
{
    return rms_norm_apply(lw, x, ((const NormOptions *)options)->eps);
}

/* The mean of each group of x [steps, groups, channels] over the real steps. */
static Value real_mean(Graph *g, Value x, Value real, Value length)
{
    Value sums = ir_sum(g, ir_select(g, real, x, ir_const(g, 0)), 0, 1);
    return ir_div(g, tensor_mean(g, sums, 2, 1), length);
}

static Value standardize_padded(Lowering *lw, Value grouped, Value length, double eps)
{
    Graph *g = lw->graph;
    Value real = steps_real(lw, grouped);
    Value centred = ir_sub(g, grouped, real_mean(g, grouped, real, length));
    Value variance = real_mean(g, tensor_square(g, centred), real, length);
    return ir_mul(g, centred, tensor_inverse_deviation(g, variance, eps));
}

static Value group_norm_lower(Lowering *lw, const void *options, Value x)
{
    const NormOptions *opt = options;
    Graph *g = lw->graph;
    if (!tensor_need_channels(g, x, "group_norm"))
        return 0;
    Shape shape = ir_shape(g, x);
    int64_t channels = shape_channels(shape);
    if (channels % opt->groups)
        return graph_fail(g, "%d groups must divide the %lld input channels", opt->groups,
                          (long long)channels);
    if (shape_count(shape) == opt->groups)
        lowering_object(lw,
                        "each of %d groups of %s has one element, so group_norm gives only its "
                        "bias; use fewer groups",
                        opt->groups, lowering_shape_text(lw, x));
    Value grouped =
        ir_reshape(g, x, SHAPE(shape_count(shape) / channels, opt->groups, channels / opt->groups));
    const unsigned all_but_groups = 1U << 0 | 1U << 2;
    Value length = steps_length(lw, grouped);
    Value y = length ? standardize_padded(lw, grouped, length, opt->eps)
                     : ir_standardize(g, grouped, all_but_groups, opt->eps);
    return weights_affine(lw, ir_reshape(g, y, shape));
}

const LayerKind layer_norm_layer = {
    SCHEMA("layer_norm", NormOptions, layer_norm_options, .help = "Normalises over the last axis."),
    .lower = layer_norm_lower,
};

const LayerKind rms_norm_layer = {
    SCHEMA("rms_norm", NormOptions, rms_norm_options,
           .help = "Divides by the root mean square over the last axis, and has no bias."),
    .lower = rms_norm_lower,
};

const LayerKind group_norm_layer = {
    SCHEMA("group_norm", NormOptions, group_norm_options,
           .help = "Normalises each group of a sample's channels, over all its pixels."),
    .lower = group_norm_lower,
};
