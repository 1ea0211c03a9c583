/* The recurrent ops and their gradients against the oracle, in every layout that a GPU has. */
#include "backend/cpu/cpu.h"
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/gpu/recurrent_layout.h"
#include "ir/build.h"
#include "ir/gradient.h"
#include "support/op_cases.h"
#include "support/plan_checks.h"
#include "support/trial.h"

#include <math.h>
#include <string.h>

enum { CHANNELS = 3, BATCH = 5, FEW_PROCESSORS = 2 };

typedef struct {
    const char *why;
    Recurrence recurrence;
    bool padded, no_bias;
} RecurrentCase;

static const RecurrentCase narrow[] = {
    {"an LSTM", {LSTM_GATES, .steps = 7, .units = 16}, .padded = false},
    {"a GRU of an odd width, with padding", {GRU_GATES, 6, 5, .reversed = 0}, .padded = true},
    {"a reversed LSTM starts at the last real step",
     {LSTM_GATES, 6, 19, 1, .last_only = 1},
     .padded = true},
    {"a GRU's last real step", {GRU_GATES, 5, 40, .last_only = 1}, true, .no_bias = true},
    {"a single step, reversed", {GRU_GATES, 1, 1, .reversed = 1}, .padded = false},
};

/* Their weights outgrow one block's registers in every precision, and the second's a cluster's. */
static const RecurrentCase wide[] = {
    {"a wide LSTM", {LSTM_GATES, .steps = 6, .units = 192}, .padded = false},
    {"a wide GRU of an odd width", {GRU_GATES, 5, 601, .reversed = 1}, .padded = true},
};

static Value build_case(Sketch *s, const RecurrentCase *c)
{
    Graph *g = s->g;
    Recurrence r = c->recurrence;
    int64_t lines = (int64_t)r.gates * r.units;
    g->label = c->why;
    s->inputs.count = 0;
    Value x = sketch_input(s, shape_batched(SHAPE(r.steps, CHANNELS)));
    RecurrentWeights w = {.input = sketch_input(s, SHAPE(lines, CHANNELS))};
    w.recurrent = ir_scale(g, sketch_input(s, SHAPE(lines, r.units)), 2 / sqrt(r.units));
    w.input_bias = c->no_bias ? 0 : sketch_input(s, SHAPE(lines));
    w.recurrent_bias = c->no_bias ? 0 : sketch_input(s, SHAPE(lines));
    Value length = 0;
    if (c->padded) {
        Value draw = ir_abs(g, sketch_field(s, (Shape){0}, STORAGE_F32));
        length = ir_shift(g, ir_floor(g, ir_scale(g, draw, r.steps)), 1);
    }
    return ir_recur(g, r, x, w, length);
}

/* Two full batches and a short one. The outputs are y and the gradient by x, and the gradients by
 * the weights are summed in slots. */
static Trial trial_of(Arena *arena, const RecurrentCase *cases, int count, int batch_size)
{
    Sketch s = sketch_new(arena);
    Graph *g = s.g;
    for (const RecurrentCase *c = cases; c < cases + count; c++) {
        Value y = build_case(&s, c);
        Value gradients[5];
        ir_gradients(g, sketch_loss(&s, y), s.inputs.items, s.inputs.count, gradients);
        graph_output(g, c->why, y);
        graph_output(g, arena_format(arena, "%s: gradient", c->why), gradients[0]);
        for (int i = 1; i < s.inputs.count; i++) {
            int slot = sketch_slot(&s, SLOT_OPTIMIZER, ir_shape(g, gradients[i]), 0);
            graph_assign(g, slot, ir_add(g, ir_state(g, slot), gradients[i]));
        }
    }
    return trial_new(arena, g, batch_size + 2, batch_size, 0);
}

TEST(gradients_match_finite_differences)
{
    for (int i = 0; i < COUNT_OF(narrow); i++) {
        Sketch s = sketch_new(arena);
        Value loss = sketch_loss(&s, build_case(&s, &narrow[i]));
        Trial trial = trial_new(arena, s.g, 3, 3, 0);
        trial.label = narrow[i].why;
        trial_check_gradients(arena, &trial, loss);
    }
}

/* With `processors`, a GPU plans as if it had only so many. */
static void check_cases(Arena *arena, TestDevice device, const RecurrentCase *cases, int count,
                        int batch_size, int processors)
{
    Backend *backend = test_backend(device);
    if (device.gpu && processors)
        backend->target.processors = processors;
    Trial trial = trial_of(arena, cases, count, batch_size);
    trial_check(arena, &trial, backend);
}

#define IN_EVERY_PRECISION(name)                                                                   \
    static void name(Arena *arena, TestDevice device);                                             \
    BACKEND_VARIANT(name, cpu, .gpu = false)                                                       \
    BACKEND_VARIANT(name, gpu_fp32, true, PRECISION_FP32, ENGINE_LIBRARY)                          \
    BACKEND_VARIANT(name, gpu_tf32, true, PRECISION_TF32, ENGINE_AUTO)                             \
    BACKEND_VARIANT(name, gpu_bf16, true, PRECISION_BF16, ENGINE_AUTO)                             \
    static void name(Arena *arena, TestDevice device)

IN_EVERY_PRECISION(narrow_layers)
{
    check_cases(arena, device, narrow, COUNT_OF(narrow), BATCH, 0);
}

IN_EVERY_PRECISION(many_rows_to_a_block)
{
    check_cases(arena, device, narrow, 3, 37, FEW_PROCESSORS);
}

IN_EVERY_PRECISION(blocks_share_the_units)
{
    check_cases(arena, device, wide, COUNT_OF(wide), BATCH, 0);
}

static const RecurrentCase too_wide = {
    "a GRU", {GRU_GATES, 2, 400, .last_only = 1}, .padded = true};
enum { CROWDED_BATCH = 35 };

IN_EVERY_PRECISION(weights_stream_and_rows_take_turns)
{
    check_cases(arena, device, &too_wide, 1, CROWDED_BATCH, FEW_PROCESSORS);
}

static RecurrentLayout layout_of(const RecurrentCase *c, Precision precision, int batch_size,
                                 int processors)
{
    Plan plan = {.target = target_typical_gpu(precision, ENGINE_AUTO), .batch_size = batch_size};
    plan.target.processors = processors ? processors : plan.target.processors;
    return recurrent_layout(&plan, &c->recurrence);
}

TEST(the_cases_reach_every_layout)
{
    for (Precision precision = PRECISION_FP32; precision <= PRECISION_BF16; precision++) {
        test_context("%s", precision_name(precision));
        RecurrentLayout l = layout_of(&narrow[0], precision, BATCH, 0);
        CHECK(l.parts == 1 && l.rows == 1 && l.forward.in_registers && l.backward.in_registers);
        CHECK(layout_of(&narrow[0], precision, 37, FEW_PROCESSORS).rows > 8);
        l = layout_of(&wide[0], precision, BATCH, 0);
        CHECK(l.clustered && l.groups > 1 && l.forward.in_registers && l.backward.in_registers);
        l = layout_of(&wide[1], precision, BATCH, 0);
        CHECK(l.parts > 1 && !l.clustered && l.groups > 1 && l.forward.in_registers &&
              l.backward.in_registers);
        l = layout_of(&too_wide, precision, CROWDED_BATCH, FEW_PROCESSORS);
        CHECK(l.parts > 1 && l.groups * l.rows < CROWDED_BATCH && !l.forward.in_registers);
    }
}

TEST(old_cards_and_toolkits_get_layouts_that_compile)
{
    Plan plan = {.target = target_typical_gpu(PRECISION_FP32, ENGINE_AUTO), .batch_size = BATCH};
    plan.target.avoids_clusters = true;
    RecurrentLayout layout = recurrent_layout(&plan, &wide[0].recurrence);
    CHECK(layout.parts > 0 && !layout.clustered);
    plan.target = (Target){.architecture = 61, .processors = 20, .shared_bytes = 48 << 10};
    CHECK_INT(recurrent_layout(&plan, &wide[0].recurrence).parts, 1);
}

/* Blocks that wait for each other must all be running, on any card. */
TEST(a_cooperative_launch_has_at_most_a_block_for_each_multiprocessor)
{
    for (int units = 1; units <= 4096; units += 1 + units / 2) {
        for (int processors = 14; processors < 200; processors *= 3) {
            test_context("%d units on %d", units, processors);
            Plan plan = {
                .target = {PRECISION_FP32, ENGINE_AUTO, 75, processors, .shared_bytes = 64 << 10},
                .batch_size = 1000};
            RecurrentLayout l =
                recurrent_layout(&plan, &(Recurrence){LSTM_GATES, 9, .units = units});
            CHECK(l.parts * l.width >= units);
            CHECK(l.parts == 1 ? l.groups * l.rows >= 1000 : l.parts * l.groups <= processors);
        }
    }
}

static void results_repeat_bit_for_bit(Arena *arena, TestDevice device)
{
    Trial trial = trial_of(arena, wide, device.gpu ? COUNT_OF(wide) : 1, 19);
    Outcome outcomes[2];
    for (int i = 0; i < 2; i++)
        outcomes[i] = trial_run(arena, &trial,
                                device.gpu ? test_backend(device)
                                           : cpu_backend_new(1 + 2 * i, simd_baseline()));
    CHECK(!memcmp(outcomes[0].state, outcomes[1].state,
                  (size_t)trial.graph->state->floats * sizeof(float)));
}
BACKEND_VARIANT(results_repeat_bit_for_bit, cpu, .gpu = false)
BACKEND_VARIANT(results_repeat_bit_for_bit, gpu, true, PRECISION_TF32, ENGINE_AUTO)

TEST(every_instruction_set_has_the_cells)
{
    const Simd *sets[] = {simd_baseline(), simd_avx2(), simd_avx512()};
    Trial trial = trial_of(arena, narrow, COUNT_OF(narrow), BATCH);
    for (int i = 0; i < COUNT_OF(sets); i++)
        if (sets[i])
            trial_check(arena, &trial, cpu_backend_new(2, sets[i]));
}

TEST(a_plan_does_not_grow_with_the_steps)
{
    Plan plans[2];
    for (int i = 0; i < 2; i++) {
        RecurrentCase c = {
            "an LSTM", {LSTM_GATES, .steps = 1000 << 5 * i, .units = 32}, .padded = true};
        Graph *g = trial_of(arena, &c, 1, 1).graph;
        Error error;
        CHECK_OK(plan_compile(arena, g, target_typical_gpu(PRECISION_BF16, ENGINE_LIBRARY), 8,
                              &plans[i], &error),
                 error);
    }
    CHECK_INT(plans[0].graph->nodes.count, plans[1].graph->nodes.count);
    CHECK_INT(plans[0].launches.count, plans[1].launches.count);
}

TEST(plans_keep_their_invariants)
{
    const Graph *graphs[] = {trial_of(arena, narrow, COUNT_OF(narrow), BATCH).graph,
                             trial_of(arena, wide, COUNT_OF(wide), BATCH).graph};
    for (int i = 0; i < COUNT_OF(graphs); i++)
        for (Precision precision = PRECISION_FP32; precision <= PRECISION_BF16; precision++)
            checked_plan(arena, graphs[i], target_typical_gpu(precision, ENGINE_AUTO), BATCH);
}
