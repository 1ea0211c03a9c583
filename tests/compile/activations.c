/* Large activations that are computed again for a weight's gradient. */
#include "compile/rewrite.h"
#include "support/programs.h"
#include "support/trial.h"

#include <math.h>

static const Field fields[] = {REAL_FIELD("x", 4, 16), LABEL_FIELD("y", 3)};

enum { LAYERS = 8, HIDDEN = 128, SMALL_BATCH = 4, LARGE_BATCH = 1 << 16 };

static const Graph *training_graph(Arena *arena, const char *activation)
{
    const char *yaml = arena_format(
        arena,
        "{model: [{type: residual, repeat: %d, layers: [{type: dense, units: %d, activation: %s}, "
        "{type: dense, units: 16}]}, flatten, {type: dense, units: 3}], loss: cross_entropy, "
        "optimizer: {type: sgd, lr: 0.5}, train: {batch_size: %d}}",
        LAYERS, HIDDEN, activation, SMALL_BATCH);
    return test_program(arena, yaml, FIELDS_OF(fields), SMALL_BATCH).train;
}

static Graph *rewritten(Arena *arena, const Graph *graph, int batch_size)
{
    Target target = target_typical_gpu(PRECISION_BF16, ENGINE_LIBRARY);
    Error error;
    Graph *g = pass_rewrite(arena, graph, &target, batch_size, &error);
    CHECK_OK(g, error);
    return g;
}

/* The hidden values that a large batch keeps, as a number of them. */
static double kept(Arena *arena, const char *activation)
{
    Plan plan;
    Error error;
    CHECK_OK(plan_compile(arena, training_graph(arena, activation),
                          target_typical_gpu(PRECISION_BF16, ENGINE_LIBRARY), LARGE_BATCH, &plan,
                          &error),
             error);
    return (double)plan.scratch_bytes / (2.0 * LARGE_BATCH * 4 * HIDDEN);
}

TEST(a_large_gelu_keeps_one_value_for_each_layer)
{
    CHECK(kept(arena, "gelu") < 2 * LAYERS);
}

TEST(only_a_large_activation_whose_input_is_kept_is_computed_again)
{
    const Graph *gelu = training_graph(arena, "gelu");
    const Graph *tanh = training_graph(arena, "tanh");
    CHECK(rewritten(arena, gelu, LARGE_BATCH)->nodes.count >
          rewritten(arena, gelu, SMALL_BATCH)->nodes.count);
    CHECK_INT(rewritten(arena, tanh, LARGE_BATCH)->nodes.count,
              rewritten(arena, tanh, SMALL_BATCH)->nodes.count);
}

static void the_update_is_the_same(Arena *arena, TestDevice device)
{
    Graph *graph = rewritten(arena, training_graph(arena, "gelu"), SMALL_BATCH);
    Trial plain = trial_new(arena, graph, 7, SMALL_BATCH, 3);
    Trial again = plain;
    again.graph = rewritten(arena, graph, LARGE_BATCH);
    CHECK(again.graph->nodes.count > graph->nodes.count);
    trial_check(arena, &again, test_backend(device));
    const float *expected = trial_run(arena, &plain, test_backend((TestDevice){0})).state;
    const float *found = trial_run(arena, &again, test_backend((TestDevice){0})).state;
    for (int64_t i = 0; i < graph->state->floats; i++)
        CHECK(fabsf(found[i] - expected[i]) < 1e-5F);
}
BACKEND_VARIANT(the_update_is_the_same, cpu, false, PRECISION_FP32, ENGINE_LIBRARY)
BACKEND_VARIANT(the_update_is_the_same, gpu_bf16, true, PRECISION_BF16, ENGINE_LIBRARY)
