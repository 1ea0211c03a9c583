/* C leaves the order of a call's arguments open, so no call here has two that roll dice. */
#include "support/random_graphs.h"

#include "base/numbers.h"
#include "base/text.h"
#include "ir/build.h"
#include "ir/gradient.h"
#include "support/op_cases.h"

#include <math.h>

enum { GRAPH_MOVES = 28, MOST_ELEMENTS = 2000 };

typedef struct {
    Sketch sketch;
    Graph *g;
    uint64_t seed;
    uint32_t rolls;
    VEC(Value) values;
    Text story;
} Dice;

static Dice dice_new(Arena *arena, uint64_t seed)
{
    Dice d = {sketch_new(arena), .seed = seed, .story = {.arena = arena}};
    d.g = d.sketch.g;
    text_printf(&d.story, "seed %llu", (unsigned long long)seed);
    return d;
}

/* From `low` to `high`, both included. */
static int roll(Dice *d, int64_t low, int64_t high)
{
    uint32_t bits = random_block(d->seed, 0, 0, d->rolls++).word[0];
    return (int)(low + bits % (high - low + 1));
}

static Value weight(Dice *d, Shape shape, int64_t fan_in)
{
    Value w =
        ir_state(d->g, sketch_slot(&d->sketch, SLOT_PARAMETER, shape, sqrt(3.0 / (double)fan_in)));
    VEC_PUSH(d->g->arena, d->sketch.inputs, w);
    return w;
}

static Value dense(Dice *d, Value x, int units)
{
    int64_t ins = shape_channels(ir_shape(d->g, x));
    return ir_matmul(d->g, x, weight(d, SHAPE(units, ins), ins));
}

/* One that fits the image. */
static Window random_window(Dice *d, Shape image, int largest)
{
    Window window = window_square(1, 1);
    bool square = roll(d, 0, 2) > 0 && image.dim[0] == image.dim[1];
    for (int axis = 0; axis < 2; axis++) {
        bool again = square && axis == 1;
        int size = again ? window.size[0] : roll(d, 1, largest);
        int stride = again ? window.stride[0] : roll(d, 2, 4) / 2 + (roll(d, 0, 9) == 0);
        window.padding[axis] = again ? window.padding[0] : roll(d, 0, size / 2);
        window.size[axis] = (int)min64(size, image.dim[axis] + 2 * (int64_t)window.padding[axis]);
        window.stride[axis] = stride;
    }
    return window;
}

static Value conv(Dice *d, Value x, Window window, int filters)
{
    Shape filter = SHAPE(filters, window.size[0], window.size[1],
                         shape_channels(ir_shape(d->g, x)) / window.groups);
    return ir_conv(d->g, x, weight(d, filter, shape_span(filter, 1, 3)), window);
}

static Value pool(Dice *d, Value x)
{
    Window window = roll(d, 0, 1) && min64(ir_shape(d->g, x).dim[0], ir_shape(d->g, x).dim[1]) > 1
                        ? window_square(2, 2)
                        : random_window(d, ir_shape(d->g, x), 3);
    bool largest = roll(d, 0, 2) > 0;
    text_printf(&d->story, ", %s pool %dx%d", largest ? "max" : "mean", window.size[0],
                window.size[1]);
    if (largest)
        return ir_max_pool(d->g, x, window);
    return ir_scale(d->g, ir_sum_pool(d->g, x, window), 1.0 / (window.size[0] * window.size[1]));
}

/* Random graphs. Every move keeps values near 1, so that fp32 stays close to the oracle. */

/* Something that broadcasts to x: a value so far, or a new one with some axes of size 1. */
static Value partner(Dice *d, Value x)
{
    Shape shape = ir_shape(d->g, x);
    for (int tries = 0; tries < 8; tries++) {
        Value other = d->values.items[roll(d, 0, d->values.count - 1)];
        if (shape_count(ir_shape(d->g, other)) == shape_count(shape))
            return ir_reshape(d->g, other, shape);
    }
    for (int axis = 0; axis < shape.rank; axis++)
        if (roll(d, 0, 2) == 0)
            shape.dim[axis] = 1;
    shape.batched = roll(d, 0, 1);
    return roll(d, 0, 3) ? sketch_input(&d->sketch, shape) : ir_uniform(d->g, shape, d->rolls);
}

static Value scalar_move(Dice *d, Value x)
{
    static const Op ops[] = {OP_NEG, OP_ABS, OP_SIN, OP_TANH, OP_ERF, OP_SIGMOID, OP_RELU,
                             OP_ADD, OP_SUB, OP_MUL, OP_MUL,  OP_MAX, OP_MIN,     OP_SELECT};
    Graph *g = d->g;
    Op op = ops[roll(d, 0, COUNT_OF(ops) - 1)];
    /* The shifts keep rounding from deciding a tie. */
    Value other = op_arity(op) > 1 ? ir_shift(g, ir_cos(g, partner(d, x)), -0.61) : 0;
    if (op == OP_SELECT)
        return ir_select(g, ir_less(g, other, x), x, other);
    return ir_scalar(g, op, op == OP_ABS || op == OP_RELU ? ir_shift(g, x, 0.13) : x, other, 0);
}

static Value reshape_move(Dice *d, Value x)
{
    int64_t left = shape_count(ir_shape(d->g, x));
    Shape shape = {.rank = roll(d, 1, 5)};
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dim[axis] = axis == shape.rank - 1 ? left : gcd64(left, roll(d, 2, 12));
        left /= shape.dim[axis];
    }
    return ir_reshape(d->g, x, shape);
}

static Value view_move(Dice *d, Value x)
{
    Graph *g = d->g;
    Shape shape = ir_shape(g, x);
    int axis = roll(d, 0, shape.rank - 1);
    int start = roll(d, 0, shape.dim[axis] / 2);
    int order[MAX_RANK];
    switch (roll(d, 0, 5)) {
    case 0:
        for (int i = 0; i < shape.rank; i++)
            order[i] = (int)random_permute(d->seed, d->rolls, (uint32_t)shape.rank, (uint32_t)i);
        return ir_transpose(g, x, order);
    case 1:
        return ir_slice(g, x, axis, start, roll(d, start + 1, shape.dim[axis]));
    case 2:
        return ir_pad(g, x, axis, start, roll(d, 0, 2));
    case 3:
        shape.batched = true;
        return ir_concat(g, x, ir_broadcast(g, partner(d, x), shape), axis);
    case 4:
        shape.dim[axis] = shape.dim[axis] == 1 ? roll(d, 2, 19) : shape.dim[axis];
        return ir_broadcast(g, x, shape);
    default:
        return reshape_move(d, x);
    }
}

static Value reduction_move(Dice *d, Value x)
{
    Graph *g = d->g;
    Shape shape = ir_shape(g, x);
    int first = roll(d, 0, shape.rank - 1);
    int count = roll(d, 1, shape.rank - first);
    int kind = roll(d, 0, 2);
    Value reduced = kind == 0   ? ir_largest(g, x, first, count)
                    : kind == 1 ? ir_batch_mean(g, x, first)
                                : ir_scale(g, ir_sum(g, x, first, count),
                                           1.0 / (double)shape_span(shape, first, count));
    return roll(d, 0, 1) ? reduced : ir_sub(g, x, ir_scale(g, reduced, 0.7));
}

static Value product_move(Dice *d, Value x)
{
    Shape shape = ir_shape(d->g, x);
    int outs = roll(d, 1, 12);
    if (shape.rank != 3)
        return dense(d, x, outs);
    if (roll(d, 0, 1))
        return pool(d, x);
    Window window = random_window(d, shape, 3);
    window.groups = (int)gcd64(outs, shape.dim[2]);
    return conv(d, x, window, outs);
}

/* x times itself, as in attention, or times a new stack whose leading axes broadcast. */
static Value stack_move(Dice *d, Value x)
{
    Graph *g = d->g;
    if (ir_shape(g, x).rank < 2)
        return reshape_move(d, x);
    if (roll(d, 0, 2) == 0)
        x = ir_transpose_matrices(g, x);
    Shape shape = ir_shape(g, x);
    int64_t terms = shape_channels(shape);
    Value other = ir_tanh(g, x);
    if (roll(d, 0, 2) > 0 || shape.dim[shape.rank - 2] > 24) {
        for (int axis = 0; axis < shape.rank - 2; axis++)
            shape.dim[axis] = roll(d, 0, 2) ? shape.dim[axis] : 1;
        shape.dim[shape.rank - 2] = roll(d, 1, 12);
        shape.batched = roll(d, 0, 1);
        other = sketch_input(&d->sketch, shape);
    }
    other = ir_transpose_matrices(g, other);
    if (roll(d, 0, 1)) /* The product cannot look through this to the transposition. */
        other = ir_sin(g, other);
    return ir_scale(g, ir_batched_matmul(g, x, other), 1 / sqrt((double)terms));
}

/* The large eps keeps a small variance from magnifying the rounding. */
static Value composite_move(Dice *d, Value x)
{
    Graph *g = d->g;
    unsigned axes = (unsigned)roll(d, 1, (1 << ir_shape(g, x).rank) - 1);
    switch (roll(d, 0, 4)) {
    case 0:
        return ir_softmax(g, x);
    case 1:
        return ir_scale(g, ir_log_softmax(g, x), 0.3);
    case 2:
        return ir_standardize(g, x, axes, 0.1);
    case 3:
        return ir_rms_normalize(g, x, axes, 0.1);
    default:
        break;
    }
    Moments moments = ir_batch_moments(g, x);
    Value inverse = ir_div(g, ir_const(g, 1), ir_shift(g, moments.variance, 0.5));
    return ir_rescale(g, x, weight(d, ir_shape(g, inverse), 3), inverse, moments.mean);
}

Trial random_graph_trial(Arena *arena, uint64_t seed)
{
    static Value (*const moves[])(Dice *, Value) = {
        scalar_move,    scalar_move,  scalar_move,  view_move,  view_move,
        reduction_move, product_move, reshape_move, stack_move, composite_move};
    Dice d = dice_new(arena, seed);
    Graph *g = d.g;
    Shape shape = {.batched = true, .rank = 3};
    for (int axis = 0; axis < 3; axis++)
        shape.dim[axis] = roll(&d, 1, axis == 2 ? 18 : 8);
    Value x = sketch_input(&d.sketch, shape);
    Value loss = ir_const(g, 0);
    for (int i = 0; i < GRAPH_MOVES; i++) {
        if (shape_count(ir_shape(g, x)) <= MOST_ELEMENTS)
            VEC_PUSH(arena, d.values, x);
        Value from = d.values.items[roll(&d, max64(0, d.values.count - 3), d.values.count - 1)];
        x = moves[roll(&d, 0, COUNT_OF(moves) - 1)](&d, from);
        if (roll(&d, 0, 5) == 0 || i == GRAPH_MOVES - 1)
            graph_output(g, arena_format(arena, "move %d", i), x);
        if (roll(&d, 0, 2) == 0 || i == GRAPH_MOVES - 1)
            loss = ir_add(g, loss, sketch_loss(&d.sketch, x));
    }
    graph_meter(g, "loss", loss);
    for (int slot = 0, slots = d.sketch.state->slots.count; slot < slots; slot++) {
        Value old = ir_state(g, slot);
        Value gradient = 0;
        ir_gradients(g, loss, &old, 1, &gradient);
        if (d.sketch.state->slots.items[slot].role == SLOT_PARAMETER)
            graph_assign(g, slot, ir_sub(g, old, ir_scale(g, gradient, 0.01)));
    }
    int batch_size = roll(&d, 1, 9);
    Trial trial = trial_new(arena, g, batch_size + roll(&d, 1, batch_size), batch_size, 0);
    trial.cursor.shuffle = 1;
    trial.label = text_string(&d.story);
    return trial;
}

/* Random models */

/* A bias, an activation, and sometimes dropout. */
static Value finish_layer(Dice *d, Value x)
{
    static const Op activations[] = {OP_RELU, OP_RELU, OP_RELU, OP_TANH, OP_SIGMOID, OP_SELECT};
    Graph *g = d->g;
    if (roll(d, 0, 4))
        x = ir_add(g, x, weight(d, SHAPE(shape_channels(ir_shape(g, x))), 30));
    Op op = activations[roll(d, 0, COUNT_OF(activations) - 1)];
    Value zero = ir_const(g, 0);
    x = op == OP_SELECT ? ir_select(g, ir_less(g, zero, x), x, ir_scale(g, x, 0.2))
                        : ir_scalar(g, op, x, 0, 0);
    text_printf(&d->story, " %s", op == OP_SELECT ? "leaky" : op_name(op));
    if (roll(d, 0, 3))
        return x;
    text_puts(&d->story, " dropout");
    Value dropped = ir_less(g, ir_uniform(g, ir_shape(g, x), d->rolls), ir_const(g, 0.25));
    return ir_select(g, dropped, zero, ir_scale(g, x, 1 / 0.75));
}

static Value random_network(Dice *d, Value x, int classes)
{
    static const int widths[] = {1, 3, 6, 8, 16, 20, 32};
    Graph *g = d->g;
    for (int left = roll(d, 0, 3); left > 0; left--) {
        Window w = random_window(d, ir_shape(g, x), 5);
        int filters = widths[roll(d, 0, COUNT_OF(widths) - 1)];
        text_printf(&d->story, ", conv %d size %dx%d stride %dx%d padding %dx%d", filters,
                    w.size[0], w.size[1], w.stride[0], w.stride[1], w.padding[0], w.padding[1]);
        x = finish_layer(d, conv(d, x, w, filters));
        x = roll(d, 0, 2) ? pool(d, x) : x;
    }
    x = ir_reshape(g, ir_transpose(g, x, (int[]){2, 0, 1}), SHAPE(shape_count(ir_shape(g, x))));
    for (int left = roll(d, 0, 2); left > 0; left--) {
        int units = roll(d, 2, 70);
        text_printf(&d->story, ", dense %d", units);
        x = finish_layer(d, dense(d, x, units));
    }
    x = dense(d, x, classes);
    return ir_add(g, x, weight(d, SHAPE(classes), 30));
}

static Value cross_entropy(Graph *g, Value logits, Value label)
{
    Value shifted = ir_sub(g, logits, ir_stop_grad(g, ir_largest(g, logits, 0, 1)));
    Value log_p = ir_sub(g, shifted, ir_log(g, ir_sum(g, ir_exp(g, shifted), 0, 1)));
    Value wanted = ir_equal(g, ir_iota(g, shape_count(ir_shape(g, logits))), label);
    return ir_neg(g, ir_batch_mean(g, ir_sum_per_sample(g, ir_mul(g, wanted, log_p)), 0));
}

/* Moves a new slot towards x, and returns it with its bias corrected. */
static Value running_mean(Dice *d, Value x, double decay)
{
    Graph *g = d->g;
    int slot = sketch_slot(&d->sketch, SLOT_OPTIMIZER, ir_shape(g, x), 0);
    Value mean = ir_add(g, ir_scale(g, ir_state(g, slot), decay), ir_scale(g, x, 1 - decay));
    graph_assign(g, slot, mean);
    Value faded = ir_pow(g, ir_const(g, decay), ir_shift(g, ir_control(g, CONTROL_STEP), 1));
    return ir_div(g, mean, ir_sub(g, ir_const(g, 1), faded));
}

static void optimize(Dice *d, Value loss, bool adam)
{
    Graph *g = d->g;
    const Value *weights = d->sketch.inputs.items;
    Value *gradients = ARENA_ARRAY(g->arena, Value, d->sketch.inputs.count);
    ir_gradients(g, loss, weights, d->sketch.inputs.count, gradients);
    for (int i = 0; i < d->sketch.inputs.count; i++) {
        Value step = running_mean(d, gradients[i], 0.9);
        if (adam) {
            /* With the usual epsilon, the rounding of a zero gradient would take a whole step. */
            Value square = running_mean(d, ir_mul(g, gradients[i], gradients[i]), 0.99);
            step = ir_div(g, step, ir_shift(g, ir_sqrt(g, square), 0.01));
        }
        graph_assign(g, graph_node(g, weights[i])->as.slot,
                     ir_sub(g, weights[i], ir_scale(g, step, adam ? 0.001 : 0.01)));
    }
}

Trial random_model_trial(Arena *arena, uint64_t seed)
{
    Dice d = dice_new(arena, seed);
    Graph *g = d.g;
    int height = roll(&d, 4, 14);
    int width = roll(&d, 0, 1) ? height : roll(&d, 4, 14);
    Shape image = {.rank = 3, .dim = {height, width, roll(&d, 1, 3)}};
    int classes = roll(&d, 2, 12);
    text_printf(&d.story, ": %s", shape_text(arena, image));
    Value logits = random_network(&d, sketch_field(&d.sketch, image, STORAGE_F32), classes);
    Value loss = cross_entropy(g, logits, sketch_field(&d.sketch, (Shape){0}, STORAGE_U8));
    graph_meter(g, "loss", loss);
    bool adam = roll(&d, 0, 1);
    optimize(&d, loss, adam);

    int batch_size = roll(&d, 2, 20);
    int last = roll(&d, 0, 1) ? 1 : roll(&d, 1, batch_size - 1);
    text_printf(&d.story, ", %d classes, %s, batches of %d and %d", classes, adam ? "Adam" : "SGD",
                batch_size, last);
    Trial trial = trial_new(arena, g, batch_size + last, batch_size, classes);
    trial.cursor.shuffle = 1;
    trial.count = 3;
    trial.label = text_string(&d.story);
    return trial;
}
