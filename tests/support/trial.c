#include "support/trial.h"

#include "base/numbers.h"
#include "ir/build.h"
#include "ir/gradient.h"

#include <math.h>

enum { SEED = 2718, PROBED_ELEMENTS = 6 };

static Column random_column(Arena *arena, const Node *field, int samples, int classes)
{
    Storage storage = field->storage;
    int64_t count = samples * shape_count(field->shape);
    void *rows = arena_alloc(arena, (size_t)count, (size_t)storage_size(storage));
    for (int64_t i = 0; i < count; i++) {
        float unit = random_uniform(SEED, (uint32_t)field->as.field.column, 0, (uint32_t)i);
        if (storage == STORAGE_U8)
            ((uint8_t *)rows)[i] = (uint8_t)((double)unit * classes);
        else if (storage == STORAGE_U16)
            ((uint16_t *)rows)[i] = (uint16_t)(unit * UINT16_MAX);
        else if (storage == STORAGE_I32)
            ((int32_t *)rows)[i] = (int32_t)((2 * unit - 1) * 0x1p24F);
        else
            ((float *)rows)[i] = 2 * unit - 1;
    }
    return (Column){rows, .row_bytes = shape_count(field->shape) * storage_size(storage)};
}

Trial trial_new(Arena *arena, Graph *graph, int samples, int batch_size, int classes)
{
    Error error;
    CHECK_OK(graph_check(graph, &error), error);
    int column_count = 0;
    VEC_EACH (node, graph->nodes)
        if (node->op == OP_FIELD)
            column_count = (int)max64(column_count, node->as.field.column + 1);
    Column *columns = ARENA_ARRAY(arena, Column, column_count);
    VEC_EACH (node, graph->nodes)
        if (node->op == OP_FIELD)
            columns[node->as.field.column] = random_column(arena, node, samples, classes);
    Trial trial = {
        .graph = graph,
        .state = ARENA_ARRAY(arena, float, graph->state->floats),
        .set = {samples, columns, column_count},
        .cursor = {.seed = SEED,
                   .samples = (uint32_t)samples,
                   .batch_size = (uint32_t)batch_size,
                   .batches_per_epoch = (uint32_t)ceil_div(samples, batch_size),
                   .accumulate = 1,
                   .lr_scale = 1},
        .count = ceil_div(samples, batch_size),
    };
    VEC_EACH (slot, graph->state->slots)
        slot_initialize(slot, SEED, trial.state);
    return trial;
}

static int64_t output_width(const Graph *graph, int output)
{
    return shape_count(ir_shape(graph, graph->outputs.items[output].value));
}

static float *poisoned(Arena *arena, int64_t count)
{
    float *values = ARENA_ARRAY(arena, float, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = NAN;
    return values;
}

Outcome trial_run(Arena *arena, const Trial *trial, Backend *backend)
{
    const Graph *graph = trial->graph;
    Outcome outcome = {
        .state = poisoned(arena, graph->state->floats),
        .meters = ARENA_ARRAY(arena, double, graph->meters.count),
        .outputs = ARENA_ARRAY(arena, float *, graph->outputs.count),
    };
    for (int64_t i = 0; i < trial->count; i++)
        outcome.rows += cursor_batch(&trial->cursor, trial->first + (uint64_t)i).live;
    for (int i = 0; i < graph->outputs.count; i++)
        outcome.outputs[i] = poisoned(arena, outcome.rows * output_width(graph, i));

    Routine routine = {graph, .batch_size = (int)trial->cursor.batch_size};
    Job job = {graph->state, &routine, 1, &trial->set, .set_count = 1};
    Run run = {.cursor = trial->cursor,
               .first = trial->first,
               .count = trial->count,
               .meters = outcome.meters,
               .outputs = outcome.outputs};
    Error error;
    CHECK_OK(graph_check(graph, &error) && graph_verify(graph, &error), error);
    CHECK_OK(backend->ops->load(backend, &job, &error), error);
    CHECK_OK(backend->ops->write_state(backend, trial->state, &error), error);
    CHECK_OK(backend->ops->run(backend, &run, &error), error);
    CHECK_OK(backend->ops->read_state(backend, outcome.state, &error), error);
    backend->ops->close(backend);
    outcome.diverged = run.diverged;
    return outcome;
}

static double *initial_state(Arena *arena, const Trial *trial)
{
    double *state = ARENA_ARRAY(arena, double, trial->graph->state->floats);
    for (int64_t i = 0; i < trial->graph->state->floats; i++)
        state[i] = trial->state[i];
    return state;
}

/* Sums of squares, over one tensor. */
typedef struct {
    double error, wanted, change, count;
} Distance;

static void distance_add(Distance *distance, double found, double wanted, double before)
{
    distance->error += (found - wanted) * (found - wanted);
    distance->wanted += wanted * wanted;
    distance->change += (wanted - before) * (wanted - before);
    distance->count++;
}

static void distance_check(const Trial *trial, Distance d, double tolerance, const char *kind,
                           const char *name)
{
    /* Each batch rounds the state to fp32, and terms that cancel leave their rounding behind. */
    double rounding = 1e-7 * (double)trial->count * sqrt(d.wanted) + 1e-6 * sqrt(d.count);
    if (!isfinite(d.error) || sqrt(d.error) > tolerance * sqrt(d.change) + rounding)
        FAIL("%s: %s '%s' is %.3g from the oracle's, whose norm is %.3g (tolerance %g)",
             trial->label ? trial->label : "trial", kind, name, sqrt(d.error), sqrt(d.change),
             tolerance);
}

/* Takes `state` and `meters` through the trial, and measures the outcome's outputs on the way. */
static void follow_oracle(const Trial *trial, const Outcome *outcome, double *state, double *meters,
                          Distance *outputs)
{
    const Graph *graph = trial->graph;
    for (int64_t batch = 0, row = 0; batch < trial->count; batch++) {
        Arena arena = {0};
        Oracle oracle = oracle_evaluate(&arena, graph, state, &trial->set, &trial->cursor,
                                        trial->first + (uint64_t)batch, trial->convolves_in_tf32);
        for (int i = 0; i < graph->meters.count; i++)
            meters[i] += oracle.values[graph->meters.items[i].value][0];
        for (int i = 0; i < graph->outputs.count; i++) {
            int64_t width = output_width(graph, i);
            const double *wanted = oracle.values[graph->outputs.items[i].value];
            for (int64_t k = 0; k < oracle.live * width; k++)
                distance_add(&outputs[i], outcome->outputs[i][row * width + k], wanted[k], 0);
        }
        oracle_commit(&oracle, state);
        row += oracle.live;
        arena_free(&arena);
    }
}

void trial_check(Arena *arena, const Trial *trial, Backend *backend)
{
    static const double tolerances[] = {
        [PRECISION_FP32] = 1e-4, [PRECISION_TF32] = 5e-3, [PRECISION_BF16] = 3e-2};
    double tolerance =
        trial->tolerance > 0 ? trial->tolerance : tolerances[backend->target.precision];
    const Graph *graph = trial->graph;
    Outcome outcome = trial_run(arena, trial, backend);

    double *state = initial_state(arena, trial);
    double *meters = ARENA_ARRAY(arena, double, graph->meters.count);
    Distance *outputs = ARENA_ARRAY(arena, Distance, graph->outputs.count);
    follow_oracle(trial, &outcome, state, meters, outputs);

    for (int i = 0; i < graph->outputs.count; i++)
        distance_check(trial, outputs[i], tolerance, "output", graph->outputs.items[i].name);
    for (int i = 0; i < graph->meters.count; i++) {
        Distance distance = {0};
        distance_add(&distance, outcome.meters[i], meters[i], 0);
        distance.change = fmax(distance.change, 1); /* a sum of signed terms may be near zero */
        distance_check(trial, distance, tolerance, "meter", graph->meters.items[i].name);
    }
    VEC_EACH (slot, graph->state->slots) {
        Distance distance = {0};
        for (int64_t i = slot->offset; i < slot->offset + shape_count(slot->shape); i++)
            distance_add(&distance, outcome.state[i], state[i], trial->state[i]);
        distance_check(trial, distance, tolerance, "the change in slot", slot->name);
    }
    CHECK_INT(outcome.diverged, -1);
}

/* The loss, with one slot moved by `step` along `direction`. */
static double loss_along(const Trial *trial, Value loss, const Slot *slot, const double *direction,
                         double step)
{
    Arena arena = {0};
    double *state = initial_state(&arena, trial);
    for (int64_t i = 0, count = shape_count(slot->shape); i < count; i++)
        state[slot->offset + i] += step * direction[i];
    Oracle oracle = oracle_evaluate(&arena, trial->graph, state, &trial->set, &trial->cursor,
                                    trial->first, false);
    double value = oracle.values[loss][0];
    arena_free(&arena);
    return value;
}

/* Probe 0 is along a random direction, which covers every element. The others are along single
 * elements, which say more when they fail. Returns whether the slope was non-zero. */
static bool check_slope(Arena *arena, const Trial *trial, Value loss, const Slot *slot,
                        const double *gradient, int probe)
{
    const double step = 1e-7;
    int64_t count = shape_count(slot->shape);
    int64_t element = probe ? random_permute(SEED, 0, (uint32_t)count, (uint32_t)probe - 1) : 0;
    double *direction = ARENA_ARRAY(arena, double, count);
    double derived = 0;
    for (int64_t i = 0; i < count; i++) {
        direction[i] = probe ? i == element : 2.0 * random_uniform(SEED, 0, 1, (uint32_t)i) - 1;
        derived += direction[i] * gradient[i];
    }
    double above = loss_along(trial, loss, slot, direction, step);
    double measured = (above - loss_along(trial, loss, slot, direction, -step)) / (2 * step);
    double allowed = 1e-5 * fabs(measured) + 2e-7 * fmax(1, fabs(above));
    if (!isfinite(measured - derived) || fabs(measured - derived) > allowed)
        FAIL("%s: the slope by '%s' along %s is %.9g, but its gradient gives %.9g",
             trial->label ? trial->label : "trial", slot->name,
             probe ? arena_format(arena, "element %lld", (long long)element) : "a random direction",
             measured, derived);
    return derived != 0;
}

void trial_check_gradients(Arena *arena, const Trial *trial, Value loss)
{
    Graph *graph = trial->graph;
    const Slot *slots = graph->state->slots.items;
    VEC(Value) weights = {0};
    for (int i = 0; i < graph->state->slots.count; i++)
        if (slots[i].role == SLOT_PARAMETER)
            VEC_PUSH(arena, weights, ir_state(graph, i));
    Value *gradients = ARENA_ARRAY(arena, Value, weights.count);
    Graph forward = *graph; /* the nodes so far, which are all that the differences need */
    Trial probed = *trial;
    probed.graph = &forward;
    ir_gradients(graph, loss, weights.items, weights.count, gradients);
    Error error;
    CHECK_OK(graph_check(graph, &error) && graph_verify(graph, &error), error);

    Oracle oracle = oracle_evaluate(arena, graph, initial_state(arena, trial), &trial->set,
                                    &trial->cursor, trial->first, false);
    bool any_slope = false;
    for (int i = 0; i < weights.count; i++) {
        const Slot *slot = &slots[graph_node(graph, weights.items[i])->as.slot];
        CHECK(shape_equal(ir_shape(graph, gradients[i]), slot->shape));
        for (int probe = 0; probe <= min64(PROBED_ELEMENTS, shape_count(slot->shape)); probe++)
            any_slope |=
                check_slope(arena, &probed, loss, slot, oracle.values[gradients[i]], probe);
    }
    if (!any_slope)
        FAIL("%s: every gradient is zero", trial->label ? trial->label : "trial");
}
