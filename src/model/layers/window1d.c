/* The layers that slide a window along [steps, channels]. They treat it as an image of one row. */
#include "model/layers/weights.h"
#include "model/layers/window.h"
#include "model/padding.h"
#include "model/steps.h"

enum { PADDING_CAUSAL = OPTION_WORD(2) };

#define STEP_PADDING_OPTION(Struct, help)                                                          \
    OPTION(Struct, padding, INT,                                                                   \
           help " With same or causal, the steps change only by the stride. Causal pads only the " \
                "start, so that no window sees past its own step.",                                \
           .fallback = "valid", .range = "[0, 32768]",                                             \
           .choices = CHOICES("valid", "same", "causal"))

typedef struct {
    Window window;
    int padding; /* as the option has it */
    double fill; /* what lies outside the real steps */
} Slide;

static Slide slide_new(int size, int stride, int padding, double fill)
{
    Slide slide = {window_square(1, 1), padding, fill};
    slide.window.size[1] = size;
    slide.window.stride[1] = stride;
    return slide;
}

static int64_t reach_of(const Slide *s)
{
    return window_reach(&s->window, 1);
}

/* The steps of padding on both sides together. */
static int64_t all_padding(const Slide *s)
{
    return s->padding == PADDING_SAME || s->padding == PADDING_CAUSAL ? reach_of(s) - 1
                                                                      : 2 * max64(s->padding, 0);
}

static int64_t padding_before(const Slide *s)
{
    return s->padding == PADDING_CAUSAL ? all_padding(s) : all_padding(s) / 2;
}

static bool is_causal(const Slide *s)
{
    return s->window.stride[1] == 1 && all_padding(s) == reach_of(s) - 1 &&
           padding_before(s) == all_padding(s);
}

static Value extend(Graph *g, Value x, int64_t before, int64_t after, double fill)
{
    int64_t channels = shape_channels(ir_shape(g, x));
    if (fill == 0)
        return ir_pad(g, x, 0, before, after);
    x = before ? ir_concat(g, ir_full(g, SHAPE(before, channels), fill), x, 0) : x;
    return after ? ir_concat(g, x, ir_full(g, SHAPE(after, channels), fill), 0) : x;
}

/* In generation: the one step x, after the `count` steps that came before it. */
static Value after_its_past(Lowering *lw, const char *name, Value x, int64_t count)
{
    Graph *g = lw->graph;
    Value past = steps_recall(lw, name, SHAPE(count, shape_channels(ir_shape(g, x))));
    Value all = ir_concat(g, past, x, 0);
    steps_carry(lw, name, ir_slice(g, all, 0, 1, count + 1));
    return all;
}

static Value one_window(Lowering *lw, const Slide *s, Value x)
{
    Graph *g = lw->graph;
    int64_t past = reach_of(s) - 1;
    if (!is_causal(s))
        return graph_fail(g, "generation needs 'padding: causal' and a stride of 1 here");
    Value steps = past ? after_its_past(lw, "past", x, past) : x;
    if (!past || s->fill == 0)
        return steps;
    Value seen = after_its_past(lw, "seen", ir_full(g, SHAPE(1, 1), 1), past);
    return ir_select(g, seen, steps, ir_const(g, s->fill));
}

/* The row that the window slides along. The window takes as much of the padding as is even. */
static Value as_row(Lowering *lw, Slide *s, Value x)
{
    Graph *g = lw->graph;
    if (ir_shape(g, x).dim[0] + all_padding(s) < reach_of(s))
        return graph_fail(g,
                          "a window of %lld steps does not fit an input of the shape %s; use a "
                          "smaller one, 'padding: same' or fewer strides and pools before it",
                          (long long)reach_of(s), lowering_shape_text(lw, x));
    if (steps_one_by_one(lw)) {
        x = one_window(lw, s, x);
    } else {
        int64_t before = padding_before(s);
        int64_t after = all_padding(s) - before;
        int64_t even = min64(before, after);
        s->window.padding[1] = (int)even;
        x = extend(g, padding_fill(lw, x, s->fill), before - even, after - even, s->fill);
    }
    Shape shape = ir_shape(g, x);
    return g->failed ? 0 : ir_reshape(g, x, SHAPE(1, shape.dim[0], shape.dim[1]));
}

/* The row y, which the window has made of x, as a sequence. It has as many real steps as x's real
 * ones would give by themselves, and one if they are too few for that. */
static Value as_steps(Lowering *lw, const Slide *s, Value x, Value y)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, y);
    if (g->failed)
        return 0;
    y = ir_reshape(g, y, SHAPE(shape.dim[1], shape.dim[2]));
    int stride = s->window.stride[1];
    int64_t gained = all_padding(s) - reach_of(s) + stride;
    Value length = padding_resized(g, padding_length(lw, x, 0), 1, gained, stride);
    steps_note(lw, y, x, length, is_causal(s));
    return y;
}

typedef struct {
    int filters, kernel, stride, padding, dilation, groups;
    WeightOptions weights;
} Conv1dOptions;

static const Option conv1d_options[] = {
    OPTION(Conv1dOptions, filters, INT, "Output channels.", .required = true, .range = "[1, inf)"),
    OPTION(Conv1dOptions, kernel, INT, "Taps in each filter.", .required = true,
           .range = WINDOW_RANGE),
    OPTION(Conv1dOptions, stride, INT, "Steps between windows.", .fallback = "1",
           .range = WINDOW_RANGE),
    STEP_PADDING_OPTION(Conv1dOptions, "Zeros at each end; valid is none."),
    OPTION(Conv1dOptions, dilation, INT, "Steps between a filter's taps.", .fallback = "1",
           .range = WINDOW_RANGE),
    OPTION(Conv1dOptions, groups, INT, "Split the channels into this many independent groups.",
           .fallback = "1", .range = "[1, inf)"),
    OPTION_INCLUDE(Conv1dOptions, weights, &weight_schema),
};

static Value conv1d_lower(Lowering *lw, const void *options, Value x)
{
    const Conv1dOptions *opt = options;
    Graph *g = lw->graph;
    x = steps_sequence(lw, x, "conv1d");
    if (!x || !window_check_groups(g, x, opt->filters, opt->groups))
        return 0;
    Slide slide = slide_new(opt->kernel, opt->stride, opt->padding, 0);
    slide.window.dilation[1] = opt->dilation;
    slide.window.groups = opt->groups;
    int64_t channels = ir_shape(g, x).dim[1] / opt->groups;
    Value row = as_row(lw, &slide, x);
    Value weight = (opt->padding == PADDING_CAUSAL ? weights_make_causal_filter
                                                   : weights_make_filter)(
        lw, "weight", SHAPE(opt->filters, opt->kernel, channels), opt->weights.init, opt->groups);
    Value filters = ir_reshape(g, weight, SHAPE(opt->filters, 1, opt->kernel, channels));
    Value y = as_steps(lw, &slide, x, ir_conv(g, row, filters, slide.window));
    return weights_add_bias(lw, &opt->weights, weight, y);
}

typedef struct {
    int size, stride, padding;
} Pool1dOptions;

static const Option pool1d_options[] = {
    OPTION(Pool1dOptions, size, INT, "Steps in the window.", .fallback = "2", .range = "[1, 4096]"),
    OPTION(Pool1dOptions, stride, INT, "Steps between windows. The default is the size.",
           .range = WINDOW_RANGE),
    STEP_PADDING_OPTION(Pool1dOptions, "Border at each end, at most half the size; valid is none."),
};

static Value pool_steps(Lowering *lw, const Pool1dOptions *opt, Value x,
                        Value (*pool)(Graph *, Value, Window), double fill)
{
    x = steps_sequence(lw, x, lw->model->rows.items[lw->site.row].type);
    if (!x || !window_check_border(lw->graph, opt->padding, opt->size))
        return 0;
    Slide slide = slide_new(opt->size, opt->stride ? opt->stride : opt->size, opt->padding, fill);
    Value row = as_row(lw, &slide, x);
    return as_steps(lw, &slide, x, pool(lw->graph, row, slide.window));
}

/* A window of nothing but padding gives the fill, which the next layer could take past a float. */
static Value max_pool1d_lower(Lowering *lw, const void *options, Value x)
{
    return padding_fill(lw, pool_steps(lw, options, x, ir_max_pool, NEVER_LARGEST), 0);
}

static Value avg_pool1d_lower(Lowering *lw, const void *options, Value x)
{
    const Pool1dOptions *opt = options;
    return ir_scale(lw->graph, pool_steps(lw, opt, x, ir_sum_pool, 0), 1.0 / opt->size);
}

const LayerKind conv1d_layer = {
    SCHEMA("conv1d", Conv1dOptions, conv1d_options,
           .help = "A convolution along the steps of [steps, channels]."),
    .lower = conv1d_lower,
    .changes_axes = true,
};

const LayerKind max_pool1d_layer = {
    SCHEMA("max_pool1d", Pool1dOptions, pool1d_options,
           .help = "The largest value in each window of steps."),
    .lower = max_pool1d_lower,
    .changes_axes = true,
};

const LayerKind avg_pool1d_layer = {
    SCHEMA("avg_pool1d", Pool1dOptions, pool1d_options,
           .help = "The mean of each window of steps, with padding counted as zeros."),
    .lower = avg_pool1d_lower,
    .changes_axes = true,
};
