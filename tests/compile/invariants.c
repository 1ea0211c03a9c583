/* Plans of random and of awkward graphs, on many GPUs, keep what the kernels rely on.
 * NNTRAIN_TEST_SEEDS sets how many random ones to try. */
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "ir/build.h"
#include "ir/gradient.h"
#include "support/op_cases.h"
#include "support/plan_checks.h"
#include "support/random_graphs.h"

#include <stdlib.h>

static const Target targets[] = {
    {PRECISION_BF16, ENGINE_AUTO, 90, 132, .shared_bytes = 227 << 10},
    {PRECISION_FP32, ENGINE_AUTO, 90, 132, .shared_bytes = 227 << 10},
    {PRECISION_BF16, ENGINE_LIBRARY, 90, 132, .shared_bytes = 227 << 10},
    {PRECISION_TF32, ENGINE_LIBRARY, 80, 108, .shared_bytes = 163 << 10},
    {PRECISION_BF16, ENGINE_AUTO, 86, 4,
     .shared_bytes = 32 << 10}, /* so small that much is evicted */
    {PRECISION_FP32, ENGINE_AUTO, 75, 40, .shared_bytes = 64 << 10},
};

static void check_everywhere(const Graph *graph, const char *what)
{
    static const int batch_sizes[] = {1, 7, 300};
    for (int t = 0; t < COUNT_OF(targets); t++) {
        for (int b = 0; b < COUNT_OF(batch_sizes); b++) {
            test_context("%s, target %d, batch of %d", what, t, batch_sizes[b]);
            Arena arena = {0};
            checked_plan(&arena, graph, targets[t], batch_sizes[b]);
            arena_free(&arena);
        }
    }
}

TEST(of_random_graphs_and_models)
{
    const char *setting = getenv("NNTRAIN_TEST_SEEDS");
    uint64_t seeds = setting ? strtoull(setting, NULL, 10) : 20;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        Arena scratch = {0};
        const char *name = arena_format(&scratch, "seed %d", (int)seed);
        check_everywhere(random_graph_trial(&scratch, seed).graph, name);
        check_everywhere(random_model_trial(&scratch, seed).graph, name);
        arena_free(&scratch);
    }
}

static Graph *nothing(Arena *arena)
{
    return sketch_new(arena).g;
}

static Graph *sliced_away(Arena *arena)
{
    Sketch s = sketch_new(arena);
    Value x = sketch_input(&s, shape_batched(SHAPE(6)));
    Value unread = ir_matmul(s.g, ir_tanh(s.g, x), sketch_input(&s, SHAPE(4, 6)));
    unread = ir_lookup(s.g, ir_exp(s.g, unread), ir_iota(s.g, 3));
    Value both = ir_relu(s.g, ir_concat(s.g, unread, x, 0));
    graph_output(s.g, "rest", ir_slice(s.g, both, 0, 3, 9));
    return s.g;
}

static Graph *many_sums_of_one_value(Arena *arena)
{
    Sketch s = sketch_new(arena);
    Value x = sketch_field(&s, SHAPE(64, 64), STORAGE_U8);
    for (int i = 0; i < 200; i++) {
        int slot = sketch_slot(&s, SLOT_STATISTIC, SHAPE(1, 64), 0);
        graph_assign(s.g, slot, ir_batch_sum(s.g, ir_max(s.g, x, ir_const(s.g, i)), 1));
    }
    return s.g;
}

static Graph *many_maxima_of_one_value(Arena *arena)
{
    Sketch s = sketch_new(arena);
    Value x = sketch_field(&s, SHAPE(9), STORAGE_F32);
    for (int i = 0; i < 70; i++)
        graph_output(s.g, "largest", ir_largest(s.g, ir_scale(s.g, x, i - 35), 0, 1));
    return s.g;
}

static Graph *maximum_of_a_repeat(Arena *arena)
{
    Sketch s = sketch_new(arena);
    Graph *g = s.g;
    Value x = sketch_input(&s, shape_batched(SHAPE(7, 1)));
    Value rounded = ir_add(g, ir_mul(g, x, x), ir_scale(g, x, 0.3));
    Value y = ir_largest(g, ir_broadcast(g, rounded, shape_batched(SHAPE(7, 3))), 0, 2);
    Value gradient = 0;
    ir_gradients(g, sketch_loss(&s, y), &x, 1, &gradient);
    graph_output(g, "gradient", gradient);
    return g;
}

static Graph *moments_of_a_shared_image(Arena *arena)
{
    Sketch s = sketch_new(arena);
    Moments moments = ir_batch_moments(s.g, sketch_input(&s, SHAPE(4, 4, 3)));
    graph_output(s.g, "variance", moments.variance);
    return s.g;
}

static Graph *many_shuffles(Arena *arena)
{
    Sketch s = sketch_new(arena);
    Value x = sketch_field(&s, SHAPE(6, 10), STORAGE_F32);
    for (int i = 0; i < 100; i++)
        x = ir_reshape(s.g, ir_transpose_matrices(s.g, x), SHAPE(6, 10));
    graph_output(s.g, "shuffled", x);
    return s.g;
}

static const struct {
    const char *why;
    Graph *(*make)(Arena *arena);
} awkward[] = {
    {"a graph with no effect has no step", nothing},
    {"a value that is needed but never loaded leaves no kernel without results", sliced_away},
    {"sums that could share a kernel do not outgrow its shared memory", many_sums_of_one_value},
    {"nor do maxima outnumber the bits that mark them", many_maxima_of_one_value},
    {"a gradient finds the maximum in the value that was repeated", maximum_of_a_repeat},
    {"a rule finds an operand that the decomposition looked through", moments_of_a_shared_image},
    {"an index does not double in size with each of many shuffles", many_shuffles},
};

TEST(of_awkward_graphs)
{
    for (int i = 0; i < COUNT_OF(awkward); i++)
        check_everywhere(awkward[i].make(arena), awkward[i].why);
}

BACKEND_TEST(awkward_graphs_run)
{
    /* The sums are many kernels to compile, and the maxima take the same path. */
    for (int i = 0; i < COUNT_OF(awkward); i++) {
        if (device.gpu && awkward[i].make == many_sums_of_one_value)
            continue;
        Trial trial = trial_new(arena, awkward[i].make(arena), 5, 3, 256);
        trial.label = awkward[i].why;
        trial_check(arena, &trial, test_backend(device));
    }
}

/* The patches of a thin convolution have 16 times the elements of its image. */
TEST(auto_does_without_patches_that_are_past_a_limit)
{
    Sketch s = sketch_new(arena);
    Value x = sketch_field(&s, SHAPE(34, 34, 1), STORAGE_F32);
    Value y = ir_conv(s.g, x, sketch_input(&s, SHAPE(8, 3, 3, 1)), window_square(3, 1));
    graph_output(s.g, "y", y);
    CHECK_INT(checked_plan(arena, s.g, targets[0], 1 << 16).engine, ENGINE_RESIDENT);
    Plan plan = checked_plan(arena, s.g, targets[0], 3 << 16);
    VEC_EACH (step, plan.steps)
        CHECK(step->kind != STEP_PRODUCT || step->product.window.size[0] == 3);
}
