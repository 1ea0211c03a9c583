/* What backend/backend.h promises of a run, beyond the arithmetic. */
#include "base/numbers.h"
#include "ir/build.h"
#include "support/op_cases.h"
#include "support/trial.h"

#include <math.h>

/* Outputs each sample and the controls, and sums the samples into a slot as an optimizer would. */
static Graph *accumulating_graph(Arena *arena)
{
    Sketch s = sketch_new(arena);
    Graph *g = s.g;
    Value x = ir_mul(g, sketch_field(&s, SHAPE(3), STORAGE_F32),
                     ir_uniform(g, shape_batched(SHAPE(3)), 1));
    Value step = ir_control(g, CONTROL_STEP);
    Value closes = ir_control(g, CONTROL_CLOSES_STEP);
    int weight = sketch_slot(&s, SLOT_PARAMETER, SHAPE(3), 1);
    int pending = sketch_slot(&s, SLOT_TRANSIENT, SHAPE(3), 0);
    Value sum = ir_add(g, ir_state(g, pending), ir_batch_mean(g, x, 0));
    Value moved = ir_sub(g, ir_state(g, weight), ir_div(g, sum, ir_shift(g, step, 1)));
    graph_assign(g, weight, ir_select(g, closes, moved, ir_state(g, weight)));
    graph_assign(g, pending, ir_select(g, closes, ir_const(g, 0), sum));
    graph_output(g, "x", x);
    graph_output(g, "label", sketch_field(&s, (Shape){0}, STORAGE_U8));
    graph_output(g, "step", step);
    graph_output(g, "weight", ir_state(g, weight));
    graph_meter(g, "rows", ir_control(g, CONTROL_LIVE));
    graph_meter(g, "total", ir_batch_sum(g, ir_sum_per_sample(g, x), 0));
    return g;
}

BACKEND_TEST(batches_follow_the_cursor)
{
    static const struct {
        const char *why;
        uint32_t shuffle, accumulate, batches_per_epoch;
        uint64_t first;
        int64_t count;
    } cases[] = {
        {"shuffled epochs, each ending in one row", 1, 1, 4, 0, 12},
        {"accumulation that an epoch's end cuts short", 1, 3, 4, 0, 9},
        {"a start in mid-epoch, with the short batch dropped", 0, 2, 3, 7, 80},
        {"draws past 32 bits", 1, 1, 4, (uint64_t)1 << 31, 3},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        Trial trial = trial_new(arena, accumulating_graph(arena), 13, 4, 200);
        trial.cursor.shuffle = cases[i].shuffle;
        trial.cursor.accumulate = cases[i].accumulate;
        trial.cursor.batches_per_epoch = cases[i].batches_per_epoch;
        trial.first = cases[i].first;
        trial.count = cases[i].count;
        trial_check(arena, &trial, test_backend(device));
    }
}

BACKEND_TEST(assignments_read_the_old_state)
{
    Sketch s = sketch_new(arena);
    Graph *g = s.g;
    int slots[8];
    Value old[8];
    for (int i = 0; i < COUNT_OF(slots); i++) {
        slots[i] = sketch_slot(&s, SLOT_PARAMETER, SHAPE(150, 150), 1);
        old[i] = ir_state(g, slots[i]);
    }
    graph_assign(g, slots[0], old[1]);
    graph_assign(g, slots[1], old[0]);
    graph_assign(g, slots[2], ir_transpose(g, old[2], (int[]){1, 0}));
    graph_assign(g, slots[3], ir_pad(g, ir_slice(g, old[3], 0, 0, 149), 0, 1, 0));
    graph_assign(g, slots[4], ir_sub(g, old[4], ir_largest(g, old[4], 0, 2)));
    graph_assign(g, slots[5], ir_slice(g, old[5], 1, 7, 8));
    /* These are assigned at once, yet read after the batch has been summed. */
    graph_assign(g, slots[6], ir_const(g, 0.25));
    graph_assign(g, slots[7], ir_neg(g, old[7]));
    Value x = sketch_field(&s, SHAPE(150), STORAGE_F32);
    Value centred = ir_sub(g, x, ir_batch_mean(g, x, 0));
    graph_output(g, "product", ir_matmul(g, centred, old[6]));
    graph_output(g, "scaled", ir_mul(g, centred, ir_slice(g, old[7], 0, 3, 4)));
    graph_meter(g, "corner",
                ir_sum_per_sample(g, ir_slice(g, ir_slice(g, old[0], 0, 0, 1), 1, 0, 1)));
    Trial trial = trial_new(arena, g, 9, 3, 0);
    trial_check(arena, &trial, test_backend(device));
}

typedef enum { FAULT_IN_WEIGHT, FAULT_IN_METER, FAULT_IN_EVALUATION } Fault;

/* Slot 0 counts batches. Column 0 goes into a meter, or into slot 1. */
static Graph *faulty_graph(Arena *arena, Fault fault)
{
    Sketch s = sketch_new(arena);
    Graph *g = s.g;
    int count = sketch_slot(&s, SLOT_OPTIMIZER, SHAPE(1), 0);
    int weight = sketch_slot(&s, SLOT_PARAMETER, SHAPE(40), 1);
    Value sum = ir_batch_sum(g, sketch_field(&s, SHAPE(40), STORAGE_F32), 0);
    if (fault != FAULT_IN_EVALUATION)
        graph_assign(g, count, ir_shift(g, ir_state(g, count), 1));
    if (fault == FAULT_IN_WEIGHT)
        graph_assign(g, weight, ir_add(g, ir_state(g, weight), sum));
    else
        graph_meter(g, "loss", ir_sum_per_sample(g, sum));
    return g;
}

BACKEND_TEST(divergence_latches)
{
    static const struct {
        const char *why;
        Fault fault;
        float value;
        int64_t diverged;
    } cases[] = {
        {"a NaN weight", FAULT_IN_WEIGHT, NAN, 3},
        {"an infinite weight", FAULT_IN_WEIGHT, -INFINITY, 3},
        {"an infinite loss", FAULT_IN_METER, INFINITY, 3},
        {"an evaluation just reports its NaN", FAULT_IN_EVALUATION, NAN, -1},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        Trial trial = trial_new(arena, faulty_graph(arena, cases[i].fault), 40, 2, 0);
        float *data = (float *)trial.set.columns[0].rows;
        data[7 * 40 + 33] = data[20 * 40 + 1] = cases[i].value; /* in batches 3 and 10 */
        trial.first = 1;
        trial.count = 15;
        Outcome outcome = trial_run(arena, &trial, test_backend(device));
        CHECK_INT(outcome.diverged, cases[i].diverged);
        VEC_EACH (slot, trial.graph->state->slots)
            for (int64_t k = 0; k < shape_count(slot->shape); k++)
                CHECK(isfinite(outcome.state[slot->offset + k]));
        if (cases[i].fault == FAULT_IN_EVALUATION)
            CHECK(isnan(outcome.meters[0]));
        else /* batch 3 itself may assign its finite values, or not */
            CHECK(outcome.state[0] == 2 || outcome.state[0] == 3);
    }
}

BACKEND_TEST(nan_passes_through_relu_and_max)
{
    enum { SIDE = 6, CHANNELS = 17, WIDTH = SIDE * SIDE * CHANNELS };
    Sketch s = sketch_new(arena);
    Graph *g = s.g;
    Value x = sketch_field(&s, SHAPE(SIDE, SIDE, CHANNELS), STORAGE_F32);
    Value two = ir_const(g, 2);
    graph_output(g, "relu", ir_relu(g, x));
    graph_output(g, "max, first", ir_max(g, x, two));
    graph_output(g, "max, second", ir_max(g, two, x));
    graph_output(g, "min, first", ir_min(g, x, ir_neg(g, two)));
    graph_output(g, "min, second", ir_min(g, ir_neg(g, two), x));
    graph_output(g, "pool", ir_max_pool(g, x, window_square(2, 2)));
    graph_output(g, "largest pixel", ir_largest(g, x, 0, 2));
    graph_output(g, "largest channel", ir_largest(g, x, 2, 1));
    graph_output(g, "largest of all", ir_largest(g, x, 0, 3));
    /* Each row has one NaN, and each element has its turn. */
    Trial trial = trial_new(arena, g, WIDTH, 100, 0);
    for (int64_t row = 0; row < WIDTH; row++)
        ((float *)trial.set.columns[0].rows)[row * WIDTH + row] = NAN;
    Outcome outcome = trial_run(arena, &trial, test_backend(device));
    for (int i = 0; i < g->outputs.count; i++) {
        int64_t width = shape_count(ir_shape(g, g->outputs.items[i].value));
        for (int row = 0; row < WIDTH; row++) {
            int nans = 0;
            for (int64_t k = 0; k < width; k++)
                nans += isnan(outcome.outputs[i][row * width + k]) != 0;
            if (nans != 1)
                FAIL("%s: row %d has %d NaNs", g->outputs.items[i].name, row, nans);
        }
    }
}

static void run_batches(Backend *backend, Run run)
{
    Error error;
    CHECK_OK(backend->ops->run(backend, &run, &error), error);
    CHECK_INT(run.diverged, -1);
}

/* Training in pieces, with a second routine run on another set in between, changes no bit. */
BACKEND_TEST(routines_share_only_the_state)
{
    Trial trial = trial_new(arena, accumulating_graph(arena), 13, 4, 200);
    trial.count = 8;
    Outcome unbroken = trial_run(arena, &trial, test_backend(device));

    Graph *other = graph_new(arena, trial.graph->state);
    Value x = ir_field(other, 0, shape_batched(SHAPE(3)), STORAGE_F32);
    graph_output(other, "y", ir_add(other, x, ir_state(other, 0)));
    Trial evaluation = trial_new(arena, other, 7, 9, 0);
    const Routine routines[] = {{other, .batch_size = 9}, {trial.graph, .batch_size = 4}};
    const SampleSet sets[] = {trial.set, evaluation.set};
    const Job job = {trial.graph->state, routines, 2, sets, .set_count = 2};
    Backend *backend = test_backend(device);
    Error error;
    CHECK_OK(backend->ops->load(backend, &job, &error), error);
    CHECK_OK(backend->ops->write_state(backend, trial.state, &error), error);
    double meters[2] = {0};
    float y[7 * 3];
    for (uint64_t first = 0; first < 8; first += 2) {
        run_batches(backend, (Run){1, 0, trial.cursor, first, 2, .meters = meters});
        run_batches(backend, (Run){0, 1, evaluation.cursor, 0, 1, .outputs = (float *[]){y}});
    }
    CHECK_OK(backend->ops->read_state(backend, trial.state, &error), error);
    backend->ops->close(backend);

    for (int i = 0; i < 3; i++)
        CHECK_CLOSE(trial.state[i], unbroken.state[i], 0);
    CHECK_CLOSE(meters[0], 26, 0);
    CHECK_CLOSE(meters[1], unbroken.meters[1], 1e-12);
    const float *rows = evaluation.set.columns[0].rows;
    for (int i = 0; i < COUNT_OF(y); i++)
        CHECK_CLOSE(y[i], rows[i] + trial.state[i % 3], 1e-6);
}
