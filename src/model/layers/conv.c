#include "model/layers/weights.h"
#include "model/layers/whitening.h"
#include "model/layers/window.h"
#include "model/steps.h"
#include "model/tensor.h"

typedef struct {
    int filters, kernel[2], stride[2], padding[2], dilation[2], groups;
    WeightOptions weights;
} ConvOptions;

static const Option conv_options[] = {
    OPTION(ConvOptions, filters, INT, "Output channels.", .required = true, .range = "[1, inf)"),
    OPTION(ConvOptions, kernel, PAIR, "Height and width of the filters.", .required = true,
           .range = WINDOW_RANGE),
    OPTION(ConvOptions, stride, PAIR, "Step between windows.", .fallback = "1",
           .range = WINDOW_RANGE),
    PADDING_OPTION(
        ConvOptions,
        "Zeros on each side; valid is none. With same, the size changes only by the stride."),
    OPTION(ConvOptions, dilation, PAIR, "Step between a filter's taps.", .fallback = "1",
           .range = WINDOW_RANGE),
    OPTION(ConvOptions, groups, INT, "Split the channels into this many independent groups.",
           .fallback = "1", .range = "[1, inf)"),
    OPTION_INCLUDE(ConvOptions, weights, &weight_schema),
};

/* Without its padding. */
static Window conv_window(Graph *g, const ConvOptions *opt, Value x)
{
    window_check_groups(g, x, opt->filters, opt->groups);
    return (Window){.size = {opt->kernel[0], opt->kernel[1]},
                    .stride = {opt->stride[0], opt->stride[1]},
                    .dilation = {opt->dilation[0], opt->dilation[1]},
                    .groups = opt->groups};
}

static Value conv_lower(Lowering *lw, const void *options, Value x)
{
    const ConvOptions *opt = options;
    Graph *g = lw->graph;
    Window window = conv_window(g, opt, x);
    Value fitted = window_fit(lw, &window, opt->padding, x, 0);
    if (!fitted)
        return 0;
    Shape shape =
        SHAPE(opt->filters, opt->kernel[0], opt->kernel[1], ir_shape(g, x).dim[2] / opt->groups);
    Value weight = opt->weights.init == SCHEME_WHITEN
                       ? whitening_make_filter(lw, shape, fitted, &window)
                       : weights_make_filter(lw, "weight", shape, opt->weights.init, opt->groups);
    Value y = window_cut(lw, &window, opt->padding, x, ir_conv(g, fitted, weight, window));
    return weights_add_bias(lw, &opt->weights, weight, y);
}

/* Brings an axis to `size`, as PyTorch's output_padding of 1 would after one more of padding. */
static Value trim(Graph *g, Value y, int axis, int64_t size)
{
    int64_t excess = ir_shape(g, y).dim[axis] - size;
    return excess < 0 ? ir_pad(g, y, axis, 0, -excess)
                      : ir_slice(g, y, axis, excess, excess + size);
}

static Value convolve_transposed(Lowering *lw, const ConvOptions *opt, Window window, Value x,
                                 Value weight)
{
    Graph *g = lw->graph;
    int overlaps[2];
    for (int axis = 0; axis < 2; axis++) {
        overlaps[axis] = (int)window_reach(&window, axis) - opt->stride[axis];
        int padding = opt->padding[axis] == PADDING_SAME ? overlaps[axis] / 2 : opt->padding[axis];
        window.padding[axis] = (int)max64(padding, 0);
    }
    Value y = ir_conv_transpose(g, padding_fill(lw, x, 0), weight, window);
    for (int axis = 0; axis < 2; axis++) {
        bool same = opt->padding[axis] == PADDING_SAME;
        if (same)
            y = trim(g, y, axis, ir_shape(g, x).dim[axis] * opt->stride[axis]);
        int64_t extra = same ? 0 : overlaps[axis] - 2 * window.padding[axis];
        Value length = padding_resized(g, padding_length(lw, x, axis), opt->stride[axis], extra, 1);
        y = padding_cut(lw, y, axis, length);
    }
    return weights_add_bias(lw, &opt->weights, weight, y);
}

static Value conv_transpose_lower(Lowering *lw, const void *options, Value x)
{
    const ConvOptions *opt = options;
    Graph *g = lw->graph;
    Window window = conv_window(g, opt, x);
    if (!window_need_image(lw, x))
        return 0;
    Shape shape =
        SHAPE(ir_shape(g, x).dim[2], opt->kernel[0], opt->kernel[1], opt->filters / opt->groups);
    Value weight = weights_make_filter(lw, "weight", shape, opt->weights.init, opt->groups);
    return convolve_transposed(lw, opt, window, x, weight);
}

/* A sequence is an image of one row, so these fill in the widths. */
static const Option conv_transpose1d_options[] = {
    OPTION(ConvOptions, filters, INT, "Output channels.", .required = true, .range = "[1, inf)"),
    OPTION_NAMED("kernel", ConvOptions, kernel[1], INT, "Taps in each filter.", .required = true,
                 .range = WINDOW_RANGE),
    OPTION_NAMED("stride", ConvOptions, stride[1], INT, "Output steps for each input step.",
                 .fallback = "1", .range = WINDOW_RANGE),
    OPTION_NAMED("padding", ConvOptions, padding[1], INT,
                 "Steps to take off each end; valid is none. With same, the steps change only by "
                 "the stride.",
                 .fallback = "valid", .range = "[0, 32768]", .choices = CHOICES("valid", "same")),
    OPTION_NAMED("dilation", ConvOptions, dilation[1], INT, "Steps between a filter's taps.",
                 .fallback = "1", .range = WINDOW_RANGE),
    OPTION(ConvOptions, groups, INT, "Split the channels into this many independent groups.",
           .fallback = "1", .range = "[1, inf)"),
    OPTION_INCLUDE(ConvOptions, weights, &weight_schema),
};

static Value conv_transpose1d_lower(Lowering *lw, const void *options, Value x)
{
    Graph *g = lw->graph;
    ConvOptions opt = *(const ConvOptions *)options;
    opt.kernel[0] = opt.stride[0] = opt.dilation[0] = 1;
    x = steps_sequence(lw, x, "conv_transpose1d");
    Window window = conv_window(g, &opt, x);
    if (g->failed)
        return 0;
    Shape in = ir_shape(g, x);
    Shape shape = SHAPE(in.dim[1], opt.kernel[1], opt.filters / opt.groups);
    Value weight = weights_make_filter(lw, "weight", shape, opt.weights.init, opt.groups);
    weight = ir_reshape(g, weight, SHAPE(shape.dim[0], 1, shape.dim[1], shape.dim[2]));
    Value row = ir_reshape(g, x, SHAPE(1, in.dim[0], in.dim[1]));
    Value y = convolve_transposed(lw, &opt, window, row, weight);
    return ir_reshape(g, y, SHAPE(ir_shape(g, y).dim[1], opt.filters));
}

const LayerKind conv_layer = {
    SCHEMA("conv", ConvOptions, conv_options, .help = "A two-dimensional convolution."),
    .lower = conv_lower,
    .takes_images = true,
};

const LayerKind conv_transpose_layer = {
    SCHEMA("conv_transpose", ConvOptions, conv_options,
           .help = "The transpose of a convolution, whose stride enlarges the image."),
    .lower = conv_transpose_lower,
    .takes_images = true,
};

const LayerKind conv_transpose1d_layer = {
    SCHEMA("conv_transpose1d", ConvOptions, conv_transpose1d_options,
           .help = "The transpose of a conv1d, whose stride lengthens the sequence."),
    .lower = conv_transpose1d_lower,
    .changes_axes = true,
};
