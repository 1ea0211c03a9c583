/* Affine coupling, and the hierarchical couplings of HINT (Kruse, Detommaso, Köthe and Scheichl,
 * 2021). Some channels pass through and decide how the others are scaled and shifted, so the
 * inverse can recompute both, and the Jacobian is triangular. */
#include "model/layers/invertible.h"
#include "model/layers/weights.h"
#include "model/layers/window.h"
#include "model/padding.h"
#include "model/tensor.h"

typedef struct {
    int hidden, kernel, split;
} CouplingOptions;

#define CONDITIONER_OPTIONS                                                                        \
    OPTION(CouplingOptions, hidden, INT, "Width of the network that gives the scales and shifts.", \
           .fallback = "64", .range = "[1, inf)"),                                                 \
        OPTION(CouplingOptions, kernel, INT, "On images, the size of that network's filters.",     \
               .fallback = "1", .range = WINDOW_RANGE)

static const Option coupling_options[] = {CONDITIONER_OPTIONS};

static const Option conditional_hint_options[] = {
    OPTION(CouplingOptions, split, INT, "The channels from this one on are the condition.",
           .required = true, .range = "[1, inf)"),
    CONDITIONER_OPTIONS,
};

/* One layer, being lowered in one direction. */
typedef struct {
    Lowering *lw;
    const CouplingOptions *opt;
    Direction direction;
} Flow;

typedef struct {
    Value first, second;
} Halves;

static int64_t channels_of(const Flow *flow, Value x)
{
    return shape_channels(ir_shape(flow->lw->graph, x));
}

static Halves cut(const Flow *flow, Value x, int64_t at)
{
    Graph *g = flow->lw->graph;
    return (Halves){ir_slice(g, x, -1, 0, at), ir_slice(g, x, -1, at, channels_of(flow, x))};
}

static Value product(const Flow *flow, const char *net, int ordinal, Value x, int64_t outputs)
{
    Lowering *lw = flow->lw;
    Graph *g = lw->graph;
    const char *name = arena_format(g->arena, "%s.weight%d", net, ordinal);
    int kernel = flow->opt->kernel;
    int64_t inputs = channels_of(flow, x);
    if (kernel == 1)
        return ir_matmul(g, x,
                         weights_make(lw, name, SHAPE(outputs, inputs), SCHEME_GLOROT_UNIFORM));
    Window window = window_square(kernel, 1);
    x = window_fit(lw, &window, (const int[]){PADDING_SAME, PADDING_SAME}, x, 0);
    Shape shape = SHAPE(outputs, kernel, kernel, inputs);
    return ir_conv(g, x, weights_make_filter(lw, name, shape, SCHEME_GLOROT_UNIFORM, 1), window);
}

static Value hidden_layer(const Flow *flow, const char *net, int ordinal, Value x)
{
    Graph *g = flow->lw->graph;
    Value y = product(flow, net, ordinal, x, flow->opt->hidden);
    const char *name = arena_format(g->arena, "%s.bias%d", net, ordinal);
    return ir_add(g, y, lowering_parameter(flow->lw, name, SHAPE(flow->opt->hidden), (Init){0}));
}

/* The last relu keeps the scales in [1/2, 1), and so the inverse stable. */
static Value conditioner(const Flow *flow, const char *net, Value condition, int64_t outputs)
{
    Graph *g = flow->lw->graph;
    Value first = ir_relu(g, hidden_layer(flow, net, 1, condition));
    Value second = ir_relu(g, ir_add(g, first, hidden_layer(flow, net, 2, first)));
    return ir_relu(g, product(flow, net, 3, second, outputs));
}

static Value couple(const Flow *flow, const char *net, Value condition, Value u)
{
    Graph *g = flow->lw->graph;
    int64_t channels = channels_of(flow, u);
    Halves out = cut(flow, conditioner(flow, net, condition, 2 * channels), channels);
    Value scale = ir_sigmoid(g, out.first);
    if (flow->direction == BACKWARDS)
        return ir_div(g, ir_sub(g, u, out.second), scale);
    lowering_add_logdet(flow->lw, padding_fill(flow->lw, ir_log(g, scale), 0));
    return ir_add(g, ir_mul(g, scale, u), out.second);
}

static Value couple_halves(const Flow *flow, const char *net, Value u)
{
    Halves in = cut(flow, u, channels_of(flow, u) / 2);
    return ir_concat(flow->lw->graph, in.first, couple(flow, net, in.first, in.second), -1);
}

/* Branches of one width share a network, which is named after that width. */
static Value hint(const Flow *flow, const char *prefix, Value u)
{
    Graph *g = flow->lw->graph;
    int64_t channels = channels_of(flow, u);
    if (channels == 1)
        return u;
    const char *net =
        path_within(g->arena, prefix, arena_format(g->arena, "net%lld", (long long)channels));
    if (channels <= 4)
        return couple_halves(flow, net, u);

    Halves in = cut(flow, u, channels / 2);
    Value first = hint(flow, prefix, in.first);
    Value second = flow->direction == FORWARDS
                       ? couple(flow, net, in.first, hint(flow, prefix, in.second))
                       : hint(flow, prefix, couple(flow, net, first, in.second));
    return ir_concat(g, first, second, -1);
}

static bool need_halves(const Flow *flow, Value u)
{
    if (channels_of(flow, u) < 2)
        graph_fail(flow->lw->graph,
                   "a coupling needs at least two channels, but its input has the shape %s",
                   lowering_shape_text(flow->lw, u));
    return !flow->lw->graph->failed;
}

static Value coupling_run(Lowering *lw, const void *options, Direction direction, Value u)
{
    Flow flow = {lw, options, direction};
    return need_halves(&flow, u) ? couple_halves(&flow, "net", u) : 0;
}

static Value hint_run(Lowering *lw, const void *options, Direction direction, Value u)
{
    Flow flow = {lw, options, direction};
    return need_halves(&flow, u) ? hint(&flow, "", u) : 0;
}

/* act_norm and then householder. */
static Value mix(const Flow *flow, const char *lane, Value u)
{
    Lowering *lw = flow->lw;
    if (flow->direction == FORWARDS)
        return householder_apply(lw, lane, FORWARDS, act_norm_apply(lw, lane, FORWARDS, u));
    return act_norm_apply(lw, lane, BACKWARDS, householder_apply(lw, lane, BACKWARDS, u));
}

/* The lane of the condition y never reads x, so y's code can be had without knowing x. */
static Value conditional_hint_run(Lowering *lw, const void *options, Direction direction, Value u)
{
    Flow flow = {lw, options, direction};
    Graph *g = lw->graph;
    if (flow.opt->split >= channels_of(&flow, u))
        return graph_fail(
            g, "a 'split' of %d leaves no channels for the condition, in an input of the shape %s",
            flow.opt->split, lowering_shape_text(lw, u));
    Halves in = cut(&flow, u, flow.opt->split);
    Value x;
    Value y;
    if (direction == FORWARDS) {
        Value condition = mix(&flow, "y", in.second);
        y = hint(&flow, "y", condition);
        x = couple(&flow, "net", condition, hint(&flow, "x", mix(&flow, "x", in.first)));
    } else {
        Value condition = hint(&flow, "y", in.second);
        y = mix(&flow, "y", condition);
        x = mix(&flow, "x", hint(&flow, "x", couple(&flow, "net", condition, in.first)));
    }
    return ir_concat(g, x, y, -1);
}

BOTH_DIRECTIONS(coupling)
BOTH_DIRECTIONS(hint)
BOTH_DIRECTIONS(conditional_hint)

const LayerKind coupling_layer = {
    SCHEMA("coupling", CouplingOptions, coupling_options,
           .help = "Scales and shifts the second half of the channels by a function of the first."),
    .lower = coupling_lower,
    .invert = coupling_invert,
};

const LayerKind hint_layer = {
    SCHEMA("hint", CouplingOptions, coupling_options,
           .help = "A coupling whose halves, if there are more than four channels, are hints too."),
    .lower = hint_lower,
    .invert = hint_invert,
};

const LayerKind conditional_hint_layer = {
    SCHEMA("conditional_hint", CouplingOptions, conditional_hint_options,
           .help = "A block of a conditional flow: act_norm, householder and hint on each of two "
                   "lanes, and a coupling of the first on the second."),
    .lower = conditional_hint_lower,
    .invert = conditional_hint_invert,
};
