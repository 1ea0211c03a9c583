/* Seeded stacks of convolutions of any geometry, against the oracle. Their smooth activations let
 * the tolerance stay tight, and cards of different sizes give each of our kernels its turn.
 * NNTRAIN_TEST_SEEDS sets how many to try. */
#include "base/numbers.h"
#include "base/random.h"
#include "base/text.h"
#include "support/plan_checks.h"
#include "support/programs.h"

#include <stdlib.h>

enum { POOLED_SEEDS = 8 };

static int roll(uint32_t *state, int least, int most)
{
    *state = random_scramble(*state + 1);
    return least + (int)(*state % (uint32_t)(most - least + 1));
}

/* Adds a layer that leaves something of an image of that size, and updates the size. */
static void add_layer(Text *text, uint32_t *state, int *size)
{
    bool transposed = size[0] * size[1] < 80 && roll(state, 0, 1);
    int kernel[2];
    int stride[2];
    int padding[2];
    int dilation = transposed ? 1 : roll(state, 1, 4) / 4 + 1;
    for (int axis = 0; axis < 2; axis++) {
        kernel[axis] = roll(state, 1, (int)min64(5, (size[axis] - 1) / dilation + 1));
        stride[axis] = (int)max64(1, roll(state, 0, 3));
        int reach = (kernel[axis] - 1) * dilation + 1;
        padding[axis] = roll(state, 0, (reach - transposed) / 2);
        size[axis] = transposed ? (size[axis] - 1) * stride[axis] + reach - 2 * padding[axis]
                                : (size[axis] + 2 * padding[axis] - reach) / stride[axis] + 1;
    }
    text_printf(text,
                "{type: %s, filters: %d, kernel: [%d, %d], stride: [%d, %d], padding: [%d, %d], "
                "%sactivation: tanh}, ",
                transposed ? "conv_transpose" : "conv", roll(state, 1, 40), kernel[0], kernel[1],
                stride[0], stride[1], padding[0], padding[1], dilation > 1 ? "dilation: 2, " : "");
}

static Trial random_stack(Arena *arena, uint32_t seed, Target *target)
{
    uint32_t state = random_scramble(seed);
    int size[] = {roll(&state, 1, 36), roll(&state, 3, 36)};
    Field x = REAL_FIELD("x", size[0], size[1], roll(&state, 1, 6));
    int batch_size = roll(&state, 2, 4);
    Text text = {.arena = arena};
    for (int layer = 0; layer < 3; layer++)
        add_layer(&text, &state, size);
    text_puts(&text, "flatten, ");
    Trial trial = classifier_trial(arena, text_string(&text), x, batch_size, batch_size + 1);
    trial.label = text_string(&text);
    target->block_rows = roll(&state, 1, 2);
    target->processors = (int)min64(target->processors, 1 << roll(&state, 0, 7));
    target->shared_bytes = (int)min64(target->shared_bytes, 32 << 10 << roll(&state, 0, 3));
    return trial;
}

static uint32_t count_seeds(uint32_t usual)
{
    const char *wanted = getenv("NNTRAIN_TEST_SEEDS");
    return wanted ? (uint32_t)strtoul(wanted, NULL, 10) : usual;
}

TEST(random_stacks_have_sound_plans)
{
    for (uint32_t seed = 1; seed <= count_seeds(40); seed++) {
        test_context("seed %u", seed);
        Target target = target_typical_gpu(seed % 2 ? PRECISION_TF32 : PRECISION_BF16, ENGINE_AUTO);
        Trial trial = random_stack(arena, seed, &target);
        checked_plan(arena, trial.graph, target, (int)trial.cursor.batch_size);
    }
}

/* A band that fits only until its patches are padded would send the whole model to the libraries.
 */
TEST(no_width_of_image_loses_the_resident_engine)
{
    for (int width = 240; width <= 400; width += 16) {
        test_context("width %d", width);
        Trial trial =
            classifier_trial(arena, "{type: conv, filters: 8, kernel: 3}, global_avg_pool, ",
                             (Field)REAL_FIELD("x", 288, width, 3), 1, 1);
        Target target = target_typical_gpu(PRECISION_TF32, ENGINE_AUTO);
        CHECK_INT(checked_plan(arena, trial.graph, target, 1).engine, ENGINE_RESIDENT);
    }
}

static void random_stacks(Arena *arena, TestDevice device)
{
    for (uint32_t seed = 1; seed <= count_seeds(6); seed++) {
        test_context("seed %u", seed);
        Backend *backend = test_backend(device);
        Trial trial = random_stack(arena, seed, &backend->target);
        trial_check(arena, &trial, backend);
    }
}
BACKEND_VARIANT(random_stacks, gpu_tf32, true, PRECISION_TF32, ENGINE_AUTO)
BACKEND_VARIANT(random_stacks, gpu_bf16, true, PRECISION_BF16, ENGINE_AUTO)

/* A layer of any geometry before a 2x2 pool, on a card with so little shared memory that its image
 * is cut into bands. */
static Trial pooled_stack(Arena *arena, uint32_t seed, Target *target)
{
    uint32_t state = random_scramble(seed);
    int size[2];
    int kernel[2];
    int stride[2];
    for (int axis = 0; axis < 2; axis++) {
        size[axis] = roll(&state, 36, 56);
        kernel[axis] = roll(&state, 1, 4);
        stride[axis] = roll(&state, 1, 2);
    }
    Field x = REAL_FIELD("x", size[0], size[1], 4);
    int filters = 8 * roll(&state, 1, 3);
    const char *layers = arena_format(
        arena,
        "{type: conv, filters: 8, kernel: 1, activation: tanh}, {type: conv, filters: %d, kernel: "
        "[%d, %d], stride: [%d, %d], padding: %d}, max_pool, tanh, global_avg_pool, ",
        filters, kernel[0], kernel[1], stride[0], stride[1], roll(&state, 0, 1));
    Trial trial = classifier_trial(arena, layers, x, 2, 3);
    trial.label = layers;
    /* Rounding may flip a winner. */
    trial.convolves_in_tf32 = true;
    trial.tolerance = 0.02;
    target->processors = (int)min64(target->processors, 1 << roll(&state, 1, 7));
    target->shared_bytes = 40 << 10;
    return trial;
}

TEST(most_pooled_stacks_make_the_pools_gradient_in_both_products)
{
    uint32_t both = 0;
    for (uint32_t seed = 1; seed <= count_seeds(POOLED_SEEDS); seed++) {
        test_context("seed %u", seed);
        Target target = target_typical_gpu(PRECISION_TF32, ENGINE_AUTO);
        Trial trial = pooled_stack(arena, seed, &target);
        Plan plan = checked_plan(arena, trial.graph, target, (int)trial.cursor.batch_size);
        int count = 0;
        VEC_EACH (step, plan.steps)
            count += step->product.unpools;
        both += count == 2;
    }
    CHECK(2 * both > count_seeds(POOLED_SEEDS));
}

static void pooled_stacks(Arena *arena, TestDevice device)
{
    for (uint32_t seed = 1; seed <= count_seeds(POOLED_SEEDS); seed++) {
        test_context("seed %u", seed);
        Backend *backend = test_backend(device);
        Trial trial = pooled_stack(arena, seed, &backend->target);
        trial_check(arena, &trial, backend);
    }
}
BACKEND_VARIANT(pooled_stacks, gpu_tf32, true, PRECISION_TF32, ENGINE_AUTO)
