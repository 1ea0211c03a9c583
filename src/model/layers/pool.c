#include "model/layers/window.h"
#include "model/padding.h"
#include "model/tensor.h"

typedef struct {
    int size[2], stride[2], padding[2];
} PoolOptions;

static const Option pool_options[] = {
    OPTION(PoolOptions, size, PAIR, "Height and width of the window.", .fallback = "2",
           .range = WINDOW_RANGE),
    OPTION(PoolOptions, stride, PAIR, "Step between windows. The default is the size.",
           .range = WINDOW_RANGE),
    PADDING_OPTION(PoolOptions, "Border on each side, at most half the size; valid is none. With "
                                "same, the size changes only by the stride."),
};

static Window pool_window(Graph *g, const PoolOptions *opt)
{
    Window window = window_square(1, 1);
    for (int axis = 0; axis < 2; axis++) {
        window.size[axis] = opt->size[axis];
        window.stride[axis] = opt->stride[axis] ? opt->stride[axis] : opt->size[axis];
        window_check_border(g, opt->padding[axis], opt->size[axis]);
    }
    return window;
}

static Value max_pool_lower(Lowering *lw, const void *options, Value x)
{
    const PoolOptions *opt = options;
    Window window = pool_window(lw->graph, opt);
    Value fitted = window_fit(lw, &window, opt->padding, x, NEVER_LARGEST);
    return window_cut(lw, &window, opt->padding, x, ir_max_pool(lw->graph, fitted, window));
}

static Value avg_pool_lower(Lowering *lw, const void *options, Value x)
{
    const PoolOptions *opt = options;
    Graph *g = lw->graph;
    Window window = pool_window(g, opt);
    Value sums = ir_sum_pool(g, window_fit(lw, &window, opt->padding, x, 0), window);
    Value means = ir_scale(g, sums, 1.0 / opt->size[0] / opt->size[1]);
    return window_cut(lw, &window, opt->padding, x, means);
}

/* Every axis but the channels becomes one, which `reduce` takes away. */
static Value pool_globally(Graph *g, Value x, Value (*reduce)(Graph *, Value, int, int))
{
    Shape shape = ir_shape(g, x);
    if (shape.rank < 2)
        return graph_fail(
            g, "a global pool needs an image or a sequence, but its input has the shape %s",
            shape_text(g->arena, shape));
    return ir_reshape(g, reduce(g, x, 0, shape.rank - 1), SHAPE(shape_channels(shape)));
}

static Value global_avg_pool_lower(Lowering *lw, NO_OPTIONS, Value x)
{
    Graph *g = lw->graph;
    Value count = padding_count(lw, x, 0, ir_shape(g, x).rank - 1);
    return count ? ir_div(g, pool_globally(g, padding_fill(lw, x, 0), ir_sum), count)
                 : pool_globally(g, x, tensor_mean);
}

static Value global_max_pool_lower(Lowering *lw, NO_OPTIONS, Value x)
{
    Value largest = pool_globally(lw->graph, padding_fill(lw, x, NEVER_LARGEST), ir_largest);
    return padding_fill(lw, largest, 0);
}

const LayerKind max_pool_layer = {
    SCHEMA("max_pool", PoolOptions, pool_options, .help = "The largest value in each window."),
    .lower = max_pool_lower,
    .takes_images = true,
};

const LayerKind avg_pool_layer = {
    SCHEMA("avg_pool", PoolOptions, pool_options,
           .help = "The mean of each window, with padding counted as zeros."),
    .lower = avg_pool_lower,
    .takes_images = true,
};

const LayerKind global_avg_pool_layer = {
    {.name = "global_avg_pool", .help = "The mean of each channel, as a vector."},
    .lower = global_avg_pool_lower,
    .changes_axes = true,
};

const LayerKind global_max_pool_layer = {
    {.name = "global_max_pool", .help = "The largest value of each channel, as a vector."},
    .lower = global_max_pool_lower,
    .changes_axes = true,
};
