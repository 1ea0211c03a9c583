/* Normalisation within a sample. */
#include "model/layers/norm.h"

#include "model/layers/weights.h"
#include "model/padding.h"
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

/* The mean of the real elements along the axes that have a bit in `axes`. */
static Value real_mean(Graph *g, Value x, Value real, unsigned axes)
{
    Value sum = ir_select(g, real, x, ir_const(g, 0));
    for (int axis = 0; axes >> axis; axis++) {
        sum = ir_sum(g, sum, axis, axes >> axis & 1);
        real = ir_sum(g, real, axis, axes >> axis & 1);
    }
    return ir_div(g, sum, ir_max(g, real, ir_const(g, 1)));
}

/* As ir_standardize, or without `centres` ir_rms_normalize, of the elements that are `real`. */
static Value normalize_padded(Graph *g, Value x, Value real, unsigned axes, double eps,
                              bool centres)
{
    x = centres ? ir_sub(g, x, real_mean(g, x, real, axes)) : x;
    Value variance = real_mean(g, tensor_square(g, x), real, axes);
    return ir_mul(g, x, tensor_inverse_deviation(g, variance, eps));
}

/* In x's own shape. */
static Value whole_mask(Lowering *lw, Value x)
{
    return ir_broadcast(lw->graph, padding_mask(lw, x), ir_shape(lw->graph, x));
}

Value norm_of_channels(Lowering *lw, Value x, double eps, bool centres)
{
    Graph *g = lw->graph;
    const char *who = centres ? "layer_norm" : "rms_norm";
    if (!tensor_need_channels(g, x, who))
        return 0;
    if (shape_channels(ir_shape(g, x)) == 1)
        lowering_object(lw,
                        "%s acts on the last axis of %s, which has one element, so that element's "
                        "size is lost; flatten first, or use group_norm with 'groups: 1'",
                        who, lowering_shape_text(lw, x));
    unsigned axes = 1U << (ir_shape(g, x).rank - 1);
    if (padding_length(lw, x, -1))
        return normalize_padded(g, x, whole_mask(lw, x), axes, eps, centres);
    return (centres ? ir_standardize : ir_rms_normalize)(g, x, axes, eps);
}

static Value times_weight(Lowering *lw, Value x)
{
    Shape channels = SHAPE(shape_channels(ir_shape(lw->graph, x)));
    return ir_mul(lw->graph, x, lowering_parameter(lw, "weight", channels, (Init){.mean = 1}));
}

Value layer_norm_apply(Lowering *lw, Value x, double eps, bool bias)
{
    Value y = norm_of_channels(lw, x, eps, true);
    return bias ? weights_affine(lw, y) : times_weight(lw, y);
}

Value rms_norm_apply(Lowering *lw, Value x, double eps)
{
    return times_weight(lw, norm_of_channels(lw, x, eps, false));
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
    Shape groups = SHAPE(shape_count(shape) / channels, opt->groups, channels / opt->groups);
    Value grouped = ir_reshape(g, x, groups);
    const unsigned all_but_groups = 1U << 0 | 1U << 2;
    if (!padding_mask(lw, x))
        return weights_affine(
            lw, ir_reshape(g, ir_standardize(g, grouped, all_but_groups, opt->eps), shape));
    Value real = ir_reshape(g, whole_mask(lw, x), groups);
    Value y = normalize_padded(g, grouped, real, all_but_groups, opt->eps, true);
    /* The mask gives back the lengths, which the groups may have hidden. */
    return weights_affine(lw, ir_mul(g, ir_reshape(g, y, shape), padding_mask(lw, x)));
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
