/* A cross-entropy over so many classes that a GPU gives it a kernel of its own. */
#include "base/numbers.h"
#include "compile/implementation.h"
#include "ir/build.h"
#include "ir/gradient.h"
#include "support/op_cases.h"
#include "support/plan_checks.h"
#include "support/trial.h"

typedef struct {
    const char *why;
    int classes, steps;
    double smoothing;
    bool squared; /* so that the gradient waits for the loss */
    int kernels;
} LossCase;

static const LossCase cases[] = {
    {"a padded vocabulary", 2051, 5, .kernels = 1},
    {"the characters of a text", 65, 40, .kernels = 1},
    {"a few classes keep the decomposition", 10, 300, .kernels = 0},
    {"smoothed labels", 2048, 2, 0.25, .kernels = 1},
    {"a gradient that depends on the loss", 2600, 3, .squared = true, .kernels = 2},
    {"more logits than shared memory holds", 70001, 1, 0.1, .kernels = 1},
};

/* A head and its update. Some labels are no class. */
static Graph *head(Arena *arena, const LossCase *row, int width)
{
    Sketch s = sketch_new(arena);
    Graph *g = s.g;
    int slot = sketch_slot(&s, SLOT_PARAMETER, SHAPE(row->classes, width), 1);
    Value w = ir_state(g, slot);
    Value logits = ir_matmul(g, sketch_field(&s, SHAPE(row->steps, width), STORAGE_F32), w);
    Value unit = ir_abs(g, sketch_field(&s, SHAPE(row->steps, 1), STORAGE_F32));
    Value labels = ir_floor(g, ir_scale(g, unit, 1.125 * row->classes));
    Value terms = ir_cross_entropy(g, logits, labels, row->smoothing);
    Value gradient = 0;
    Value loss = sketch_loss(&s, row->squared ? ir_scale(g, ir_mul(g, terms, terms), 0.1) : terms);
    ir_gradients(g, loss, &w, 1, &gradient);
    graph_assign(g, slot, ir_sub(g, w, ir_scale(g, gradient, 0.1)));
    graph_output(g, "loss", terms);
    return g;
}

static void many_classes(Arena *arena, TestDevice device)
{
    for (const LossCase *row = cases; row < cases + COUNT_OF(cases); row++) {
        Backend *backend = test_backend(device);
        Trial trial = trial_new(arena, head(arena, row, 8), 5, 3, 0);
        trial.label = row->why;
        trial_check(arena, &trial, backend);
    }
}
BACKEND_VARIANT(many_classes, gpu_fp32, true, PRECISION_FP32, ENGINE_LIBRARY)
BACKEND_VARIANT(many_classes, gpu_bf16, true, PRECISION_BF16, ENGINE_AUTO)

TEST(the_loss_and_its_gradient_are_one_kernel)
{
    for (const LossCase *row = cases; row < cases + COUNT_OF(cases); row++) {
        test_context("%s", row->why);
        Target target = target_typical_gpu(PRECISION_BF16, ENGINE_AUTO);
        Plan plan = checked_plan(arena, head(arena, row, 8), target, 3);
        int kernels = 0;
        VEC_EACH (step, plan.steps)
            kernels += step->product.implementation == &cross_entropy_implementation;
        CHECK_INT(kernels, row->kernels);
    }
}

/* There are more of them than 32 bits can count. */
TEST(the_logits_are_stored_once_and_as_bf16)
{
    const LossCase row = {"an odd vocabulary", .classes = 50257, .steps = 1024};
    Target target = target_typical_gpu(PRECISION_BF16, ENGINE_AUTO);
    Plan plan = checked_plan(arena, head(arena, &row, 256), target, 64);
    CHECK((double)plan.scratch_bytes < 1.1 * 2 * 64 * row.steps * row.classes);
}

TEST(no_other_kernel_reads_more_logits_than_it_can_count)
{
    const LossCase row = {"", .classes = 50304, .steps = 1024};
    Graph *g = head(arena, &row, 256);
    Value logits = 1;
    while (graph_node(g, logits)->op != OP_MATMUL)
        logits++;
    graph_output(g, "the largest", ir_largest(g, logits, -1, 1));
    Plan plan;
    Error error;
    CHECK(!plan_compile(arena, g, target_typical_gpu(PRECISION_BF16, ENGINE_AUTO), 64, &plan,
                        &error));
    CHECK_CONTAINS(error.message, "a batch size of 41 is within it");
}
