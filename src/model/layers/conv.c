#include "model/layers/weights.h"
#include "model/layers/whitening.h"
#include "model/layers/window.h"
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
    x = window_fit(lw, &window, opt->padding, x, 0);
    if (!x)
        return 0;
    Shape shape =
        SHAPE(opt->filters, opt->kernel[0], opt->kernel[1], ir_shape(g, x).dim[2] / opt->groups);
    Value weight = opt->weights.init == SCHEME_WHITEN
                       ? whitening_make_filter(lw, shape, x, &window)
                       : weights_make_filter(lw, "weight", shape, opt->weights.init, opt->groups);
    return weights_add_bias(lw, &opt->weights, weight, ir_conv(g, x, weight, window));
}

/* Brings an axis to `size`, as PyTorch's output_padding of 1 would after one more of padding. */
static Value trim(Graph *g, Value y, int axis, int64_t size)
{
    int64_t excess = ir_shape(g, y).dim[axis] - size;
    return excess < 0 ? ir_pad(g, y, axis, 0, -excess)
                      : ir_slice(g, y, axis, excess, excess + size);
}

static Value conv_transpose_lower(Lowering *lw, const void *options, Value x)
{
    const ConvOptions *opt = options;
    Graph *g = lw->graph;
    Window window = conv_window(g, opt, x);
    if (!tensor_need_image(g, x, "conv_transpose"))
        return 0;
    for (int axis = 0; axis < 2; axis++) {
        int overlap = (int)window_reach(&window, axis) - opt->stride[axis];
        window.padding[axis] =
            (int)max64(opt->padding[axis] == PADDING_SAME ? overlap / 2 : opt->padding[axis], 0);
    }
    Shape in = ir_shape(g, x);
    Shape shape = SHAPE(in.dim[2], opt->kernel[0], opt->kernel[1], opt->filters / opt->groups);
    Value weight = weights_make_filter(lw, "weight", shape, opt->weights.init, opt->groups);
    Value y = ir_conv_transpose(g, x, weight, window);
    for (int axis = 0; axis < 2; axis++)
        if (opt->padding[axis] == PADDING_SAME)
            y = trim(g, y, axis, in.dim[axis] * opt->stride[axis]);
    return weights_add_bias(lw, &opt->weights, weight, y);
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
