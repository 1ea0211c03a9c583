/* Tells each step where it is, which attention cannot otherwise know. */
#include "model/layer.h"
#include "model/steps.h"

#include <inttypes.h>
#include <math.h>

static const double USUAL_STD = 0.02;

typedef struct {
    enum { POSITIONS_LEARNED, POSITIONS_SINUSOIDAL } kind;
    int count;
    double std;
} PositionsOptions;

static const Option positions_options[] = {
    OPTION(PositionsOptions, kind, CHOICE,
           "A learned vector for each place, or the sines and cosines of Vaswani and others.",
           .fallback = "learned", .choices = CHOICES("learned", "sinusoidal")),
    OPTION(PositionsOptions, count, INT,
           "How many vectors are learned, of which the first are used. The default is the input's "
           "steps.",
           .range = "[1, 16777216]"),
    OPTION(PositionsOptions, std, NUMBER, "The deviation of the normal noise that they start as.",
           .fallback = "0.02", .range = "[0, 1e30]"),
};

static Value learned(Lowering *lw, const PositionsOptions *opt, Value x)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, x);
    int64_t steps = steps_generating(lw) ? lw->stepping.window : shape.dim[0];
    int64_t count = opt->count ? opt->count : steps;
    if (count < steps)
        return graph_fail(g,
                          "positions has a 'count' of %" PRId64 ", but its input has %" PRId64
                          " steps; use shorter sequences",
                          count, steps);
    Init init = {INIT_NORMAL, .spread = opt->std};
    Value table = lowering_parameter(lw, "weight", SHAPE(count, shape.dim[1]), init);
    return steps_one_by_one(lw) ? ir_lookup(g, table, steps_positions(lw, x))
                                : ir_slice(g, table, 0, 0, shape.dim[0]);
}

/* Channels 2i and 2i + 1 are the sine and cosine of position / 10000^(2i / channels). */
static Value sinusoidal(Lowering *lw, Value x)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, x);
    Value channel = ir_iota(g, shape.dim[1]);
    Value even = ir_scale(g, ir_floor(g, ir_scale(g, channel, 0.5)), 2);
    Value rates = ir_exp(g, ir_scale(g, even, -log(10000) / (double)shape.dim[1]));
    Value angles = ir_mul(g, ir_reshape(g, steps_positions(lw, x), SHAPE(shape.dim[0], 1)), rates);
    return ir_select(g, ir_equal(g, channel, even), ir_sin(g, angles), ir_cos(g, angles));
}

static Value positions_lower(Lowering *lw, const void *options, Value x)
{
    const PositionsOptions *opt = options;
    x = steps_sequence(lw, x, "positions");
    if (!x)
        return 0;
    if (opt->kind == POSITIONS_SINUSOIDAL && (opt->count || opt->std != USUAL_STD))
        return graph_fail(lw->graph, "sinusoidal positions are not learned, so remove '%s'",
                          opt->count ? "count" : "std");
    return ir_add(lw->graph, x,
                  opt->kind == POSITIONS_LEARNED ? learned(lw, opt, x) : sinusoidal(lw, x));
}

const LayerKind positions_layer = {
    SCHEMA("positions", PositionsOptions, positions_options,
           .help = "Adds a vector that says where each step of [steps, channels] is."),
    .lower = positions_lower,
    .changes_axes = true,
};
