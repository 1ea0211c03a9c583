/* lstm and gru, with the tensors and the arithmetic of PyTorch's nn.LSTM and nn.GRU. */
#include "model/layers/dropout.h"
#include "model/padding.h"
#include "model/steps.h"
#include "model/tensor.h"

#include <math.h>

typedef enum { OUTPUT_EVERY_STEP, OUTPUT_LAST } RecurrentOutput;

typedef struct {
    int units, layers;
    bool bidirectional, bias;
    RecurrentOutput output;
    double dropout;
} RecurrentOptions;

static const Option recurrent_options[] = {
    OPTION(RecurrentOptions, units, INT, "Outputs at each step, in each direction.",
           .required = true, .range = "[1, 16384]"),
    OPTION(RecurrentOptions, layers, INT, "How many to stack, each reading the one before.",
           .fallback = "1", .range = "[1, 1024]"),
    OPTION(RecurrentOptions, bidirectional, BOOL,
           "Also run from the last step to the first, and join the two outputs.",
           .fallback = "false"),
    OPTION(RecurrentOptions, output, CHOICE,
           "A sequence with every step's output, or a vector with the last that each direction "
           "gives.",
           .fallback = "every_step", .choices = CHOICES("every_step", "last")),
    OPTION(RecurrentOptions, dropout, NUMBER, "The rate of dropout between stacked layers.",
           .fallback = "0", .range = "[0, 1)"),
    OPTION(RecurrentOptions, bias, BOOL, "Add learned biases to the gates.", .fallback = "true"),
};

/* One direction of one layer of the stack. */
typedef struct {
    Lowering *lw;
    const RecurrentOptions *options;
    int gates, depth;
    bool reversed;
} Direction;

static const char *tensor_name(const Direction *d, const char *stem)
{
    return arena_format(d->lw->graph->arena, "%s_l%d%s", stem, d->depth,
                        d->reversed ? "_reverse" : "");
}

static Value make_tensor(const Direction *d, const char *stem, Shape shape)
{
    Init init = {INIT_UNIFORM, .spread = 1 / sqrt(d->options->units)};
    return lowering_parameter(d->lw, tensor_name(d, stem), shape, init);
}

static RecurrentWeights make_weights(const Direction *d, int64_t channels)
{
    int64_t lines = (int64_t)d->gates * d->options->units;
    RecurrentWeights weights = {0};
    weights.input = make_tensor(d, "weight_ih", SHAPE(lines, channels));
    weights.recurrent = make_tensor(d, "weight_hh", SHAPE(lines, d->options->units));
    if (d->options->bias) {
        weights.input_bias = make_tensor(d, "bias_ih", SHAPE(lines));
        weights.recurrent_bias = make_tensor(d, "bias_hh", SHAPE(lines));
    }
    return weights;
}

static void split_into_gates(const Direction *d, Value x, Value weight, Value bias, Value *gates)
{
    Graph *g = d->lw->graph;
    int64_t units = d->options->units;
    Value all = bias ? ir_add(g, ir_matmul(g, x, weight), bias) : ir_matmul(g, x, weight);
    for (int i = 0; i < d->gates; i++)
        gates[i] = ir_slice(g, all, -1, i * units, (i + 1) * units);
}

/* Generation takes a single step from the carried state, for which ordinary ops are quickest. */
static Value step_once(const Direction *d, RecurrentWeights weights, Value x)
{
    Lowering *lw = d->lw;
    Graph *g = lw->graph;
    Shape shape = SHAPE(1, d->options->units);
    Value h = steps_recall(lw, tensor_name(d, "h"), shape);
    Value in[LSTM_GATES] = {0};
    Value own[LSTM_GATES] = {0};
    split_into_gates(d, x, weights.input, weights.input_bias, in);
    split_into_gates(d, h, weights.recurrent, weights.recurrent_bias, own);
    Value first = ir_sigmoid(g, ir_add(g, in[0], own[0]));
    Value kept = ir_sigmoid(g, ir_add(g, in[1], own[1]));
    if (d->gates == GRU_GATES) {
        h = tensor_blend(g, ir_tanh(g, ir_add(g, in[2], ir_mul(g, first, own[2]))), h, kept);
    } else {
        Value c = ir_add(g, ir_mul(g, kept, steps_recall(lw, tensor_name(d, "c"), shape)),
                         ir_mul(g, first, ir_tanh(g, ir_add(g, in[2], own[2]))));
        steps_carry(lw, tensor_name(d, "c"), c);
        h = ir_mul(g, ir_sigmoid(g, ir_add(g, in[3], own[3])), ir_tanh(g, c));
    }
    steps_carry(lw, tensor_name(d, "h"), h);
    return h;
}

static Value run_direction(const Direction *d, Value x, Value length)
{
    Graph *g = d->lw->graph;
    const RecurrentOptions *opt = d->options;
    Shape shape = ir_shape(g, x);
    bool last_only = opt->output == OUTPUT_LAST && d->depth == opt->layers - 1;
    RecurrentWeights weights = make_weights(d, shape.dim[1]);
    if (steps_one_by_one(d->lw)) {
        Value h = step_once(d, weights, x);
        return last_only ? ir_reshape(g, h, SHAPE(opt->units)) : h;
    }
    Recurrence recurrence = {d->gates, (int)shape.dim[0], opt->units, d->reversed, last_only};
    return ir_recur(g, recurrence, x, weights, length);
}

static Value lower_stack(Lowering *lw, const RecurrentOptions *opt, int gates, Value x)
{
    Graph *g = lw->graph;
    x = steps_sequence(lw, x, gates == GRU_GATES ? "gru" : "lstm");
    if (!x)
        return 0;
    if (opt->dropout > 0 && opt->layers == 1)
        return graph_fail(g, "'dropout' acts between stacked layers, and there is only one; set "
                             "'layers', or put a dropout layer after this one");
    Value length = padding_length(lw, x, 0);
    Value y = x;
    for (int depth = 0; depth < opt->layers && !g->failed; depth++) {
        Value input = depth ? dropout_apply(lw, y, opt->dropout) : y;
        y = run_direction(&(Direction){lw, opt, gates, depth, false}, input, length);
        if (opt->bidirectional) {
            Value back = run_direction(&(Direction){lw, opt, gates, depth, true}, input, length);
            y = ir_concat(g, y, back, -1);
        }
    }
    if (opt->output == OUTPUT_EVERY_STEP)
        steps_note(lw, y, x, length, !opt->bidirectional);
    return y;
}

static Value lstm_lower(Lowering *lw, const void *options, Value x)
{
    return lower_stack(lw, options, LSTM_GATES, x);
}

static Value gru_lower(Lowering *lw, const void *options, Value x)
{
    return lower_stack(lw, options, GRU_GATES, x);
}

const LayerKind lstm_layer = {
    SCHEMA("lstm", RecurrentOptions, recurrent_options,
           .help = "A long short-term memory over [steps, channels]."),
    .lower = lstm_lower,
    .changes_axes = true,
};

const LayerKind gru_layer = {
    SCHEMA("gru", RecurrentOptions, recurrent_options,
           .help = "A gated recurrent unit over [steps, channels]."),
    .lower = gru_lower,
    .changes_axes = true,
};
