/* What the CPU back end alone promises. */
#include "backend/cpu/cpu.h"
#include "backend/cpu/schedule.h"
#include "base/numbers.h"
#include "ir/build.h"
#include "ir/gradient.h"
#include "support/op_cases.h"
#include "support/random_graphs.h"

#include <string.h>

static Backend *open_cpu(int threads)
{
    Backend *backend = NULL;
    Error error;
    CHECK_OK(cpu_backend_open(threads, &backend, &error), error);
    return backend;
}

static void check_equal_bits(Arena *arena, const Trial *trial)
{
    static const int thread_counts[] = {2, 5};
    const Graph *g = trial->graph;
    Outcome alone = trial_run(arena, trial, open_cpu(1));
    CHECK_INT(alone.diverged, -1);
    for (int i = 0; i < COUNT_OF(thread_counts); i++) {
        Outcome shared = trial_run(arena, trial, open_cpu(thread_counts[i]));
        CHECK(memcmp(shared.state, alone.state, (size_t)g->state->floats * sizeof(float)) == 0);
        CHECK(memcmp(shared.meters, alone.meters, (size_t)g->meters.count * sizeof(double)) == 0);
    }
}

static Trial descent_trial(Arena *arena, const OpCase *row, int batch_size)
{
    Sketch s = sketch_new(arena);
    Value loss = sketch_loss(&s, op_case_build(&s, row));
    graph_meter(s.g, "loss", loss);
    for (int slot = 0; slot < s.state->slots.count; slot++) {
        Value old = ir_state(s.g, slot);
        Value gradient = 0;
        ir_gradients(s.g, loss, &old, 1, &gradient);
        graph_assign(s.g, slot, ir_sub(s.g, old, ir_scale(s.g, gradient, 1e-3)));
    }
    return trial_new(arena, s.g, batch_size * 3 / 2, batch_size, 0);
}

TEST(threads_do_not_change_a_bit)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        Trial trial = random_model_trial(arena, seed);
        test_context("%s", trial.label);
        Trial larger = trial_new(arena, trial.graph, 300, 128, 2);
        check_equal_bits(arena, &larger);
    }
    for (const OpCase *row = op_cases; row < op_cases + op_case_count; row++) {
        if (row->large) {
            test_context("%s", row->why);
            Trial trial = descent_trial(arena, row, op_kind(row->op) == OP_KIND_PRODUCT ? 260 : 40);
            check_equal_bits(arena, &trial);
        }
    }
}

/* A small batch's gradient goes straight to the update, in strips, by the dense or the sparse way.
 */
TEST(a_large_weight_is_updated_without_storing_its_gradient)
{
    for (const OpCase *row = op_cases; row < op_cases + op_case_count; row++) {
        if (!strstr(row->why, "a large dense layer"))
            continue;
        test_context("%s", row->why);
        Trial trial = descent_trial(arena, row, 6);
        trial_check(arena, &trial, open_cpu(1));
        trial_check(arena, &trial, cpu_backend_new(1, simd_baseline()));
        check_equal_bits(arena, &trial);

        Backend *backend = open_cpu(1);
        Plan plan;
        Error error;
        CHECK_OK(plan_compile(arena, trial.graph, backend->target, 6, &plan, &error), error);
        backend->ops->close(backend);
        Schedule schedule = schedule_plan(arena, &plan, simd_baseline(), 6);
        CHECK(schedule.scratch_floats < trial.graph->state->floats / 2);
    }
}

/* A large weight's kernel is cut between its sums, which here is not between vectors. */
TEST(a_part_may_begin_inside_a_vector)
{
    Sketch s = sketch_new(arena);
    Value rows = ir_slice(s.g, sketch_input(&s, SHAPE(400, 64)), 1, 0, 48);
    Value regrouped = ir_reshape(s.g, ir_mul(s.g, rows, rows), SHAPE(256, 75));
    Value sums = ir_sum(s.g, regrouped, 1, 1);
    graph_assign(s.g, sketch_slot(&s, SLOT_PARAMETER, ir_shape(s.g, sums), 1), sums);
    Trial trial = trial_new(arena, s.g, 1, 1, 0);
    trial_check(arena, &trial, open_cpu(1));
}

TEST(too_little_memory_names_a_batch_size_that_fits)
{
    Sketch s = sketch_new(arena);
    Value x = ir_uniform(s.g, shape_batched(SHAPE(1 << 20)), 1);
    graph_output(s.g, "y", x);
    Routine routine = {s.g, .batch_size = 1 << 24};
    Backend *backend = open_cpu(1);
    Error error;
    CHECK(!backend->ops->load(backend, &(Job){s.state, &routine, .routine_count = 1}, &error));
    backend->ops->close(backend);
    CHECK_INT(error.status, STATUS_INPUT);
    CHECK_CONTAINS(error.message, "needs 64.0 TiB of memory at a batch size of 16777216");
    CHECK_CONTAINS(error.message, "; a batch size of ");
}
