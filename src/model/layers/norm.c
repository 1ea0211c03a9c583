/* Normalisation within a sample. */
#include "model/layers/weights.h"
#include "model/tensor.h"

typedef struct {
    double eps;
    int groups;
} NormOptions;

#define EPS_OPTION                                                                                 \
    OPTION(NormOptions, eps, NUMBER, "Added to the variance.", .fallback = "1e-5",                 \
           .range = "(0, 1e30]")

static const Option layer_norm_options[] = {EPS_OPTION};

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

static Value layer_norm_lower(Lowering *lw, const void *options, Value x)
{
    const NormOptions *opt = options;
    unsigned axes = last_axis(lw, x, "layer_norm");
    return axes ? weights_affine(lw, ir_standardize(lw->graph, x, axes, opt->eps)) : 0;
}

static Value rms_norm_lower(Lowering *lw, const void *options, Value x)
{
    const NormOptions *opt = options;
    Graph *g = lw->graph;
    unsigned axes = last_axis(lw, x, "rms_norm");
    if (!axes)
        return 0;
    Value y = ir_rms_normalize(g, x, axes, opt->eps);
    Shape channels = SHAPE(shape_channels(ir_shape(g, x)));
    return ir_mul(g, y, lowering_parameter(lw, "weight", channels, (Init){.mean = 1}));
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
    Value y = ir_standardize(g, grouped, all_but_groups, opt->eps);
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
