/* The kernels for attention, at the lengths and head sizes where they change their ways. */
#include "base/numbers.h"
#include "compile/implementation.h"
#include "ir/build.h"
#include "ir/gradient.h"
#include "support/op_cases.h"
#include "support/plan_checks.h"
#include "support/trial.h"

#include <math.h>
#include <string.h>

typedef struct {
    const char *why;
    int steps, heads, key_heads, head_size;
    int keys; /* of cross-attention; else 0 */
    bool causal, padded;
    float dropout;
} AttentionCase;

static const AttentionCase cases[] = {
    {"a few steps, and heads that need padding", 11, 3, 3, 5, .padded = true, .dropout = 0.25F},
    {"grouped keys and padding", 100, 4, 2, 32, .causal = true, .padded = true},
    {"more keys than their masks are stored for", 37, 2, 1, 8, .keys = 270, .padded = true,
     .dropout = 0.1F},
    {"one span", 64, 2, 2, 64, .causal = true},
    {"a single step", 1, 1, 1, 8, .causal = true},
    {"more spans than the pipeline holds", 261, 1, 1, 64, .causal = true, .dropout = 0.2F},
    {"more queries than keys", 140, 2, 1, 44, .keys = 9, .dropout = 0.3F},
    {"the largest heads", 135, 1, 1, 128, .padded = true},
};

/* Its outputs are y and the gradients. */
static Trial attention_trial(Arena *arena, const AttentionCase *row)
{
    Sketch s = sketch_new(arena);
    Graph *g = s.g;
    int64_t width = (int64_t)row->heads * row->head_size;
    int64_t pair_width = 2 * (int64_t)row->key_heads * row->head_size;
    Value in[2] = {
        sketch_field(&s, SHAPE(row->steps, width + (row->keys ? 0 : pair_width)), STORAGE_F32),
        row->keys ? sketch_field(&s, SHAPE(row->keys, pair_width), STORAGE_F32) : 0};
    Value unit = ir_abs(g, sketch_field(&s, (Shape){0}, STORAGE_F32));
    Value length =
        ir_shift(g, ir_floor(g, ir_scale(g, unit, row->keys ? row->keys : row->steps)), 1);
    Attention a = {row->heads,
                   row->key_heads,
                   row->head_size,
                   .causal = row->causal,
                   .scale = 4 / sqrtf((float)row->head_size),
                   .dropout = row->dropout,
                   .stream = 7};
    Value y = ir_attention(g, in[0], in[1], row->padded ? length : 0, a);
    Value gradients[2] = {0};
    ir_gradients(g, sketch_loss(&s, y), in, row->keys ? 2 : 1, gradients);
    graph_output(g, "y", y);
    graph_output(g, "the gradient by the queries", gradients[0]);
    if (row->keys)
        graph_output(g, "the gradient by the pairs", gradients[1]);
    Trial trial = trial_new(arena, g, 3, 2, 0);
    trial.label = row->why;
    return trial;
}

TEST(attention_in_parts_gives_what_the_whole_does)
{
    for (int crosses = 0; crosses < 2; crosses++) {
        Sketch s = sketch_new(arena);
        Attention a = {6, 3, 2, .causal = !crosses, .scale = 1};
        Value queries = sketch_field(&s, SHAPE(5, crosses ? 12 : 24), STORAGE_F32);
        Value pairs = crosses ? sketch_field(&s, SHAPE(3, 12), STORAGE_F32) : 0;
        graph_output(s.g, "whole", ir_attention(s.g, queries, pairs, 0, a));
        graph_output(s.g, "parts", ir_attention_in_parts(s.g, queries, pairs, 0, a, 2));
        Trial trial = trial_new(arena, s.g, 1, 1, 0);
        Outcome outcome = trial_run(arena, &trial, test_backend((TestDevice){0}));
        for (int i = 0; i < 5 * 12; i++)
            CHECK_CLOSE(outcome.outputs[1][i], outcome.outputs[0][i], 1e-6);
    }
}

/* With one multiprocessor, a small batch gets the blocks of a large one. */
static void awkward_shapes(Arena *arena, TestDevice device)
{
    /* fp32 differs from tf32 only in its products and spans, and is the slowest to compile. */
    int count = device.gpu && device.precision == PRECISION_FP32 ? 3 : COUNT_OF(cases);
    for (const AttentionCase *row = cases; row < cases + count; row++) {
        Backend *backend = test_backend(device);
        backend->target.processors = (int)min64(backend->target.processors, 1);
        Trial trial = attention_trial(arena, row);
        trial_check(arena, &trial, backend);
    }
}
BACKEND_VARIANT(awkward_shapes, cpu, .gpu = false)
BACKEND_VARIANT(awkward_shapes, gpu_fp32, true, PRECISION_FP32, ENGINE_LIBRARY)
BACKEND_VARIANT(awkward_shapes, gpu_tf32, true, PRECISION_TF32, ENGINE_AUTO)
BACKEND_VARIANT(awkward_shapes, gpu_bf16, true, PRECISION_BF16, ENGINE_AUTO)

/* Enough blocks that they run in many different orders. */
static void the_gradients_repeat(Arena *arena, TestDevice device)
{
    const AttentionCase row = {"", 1000, 16, 4, 64, .causal = true, .dropout = 0.1F};
    Backend *backend = test_backend(device);
    Trial trial = attention_trial(arena, &row);
    Outcome first = trial_run(arena, &trial, backend);
    Outcome second = trial_run(arena, &trial, test_backend(device));
    Shape shape = ir_shape(trial.graph, trial.graph->outputs.items[1].value);
    size_t bytes = (size_t)(first.rows * shape_count(shape)) * sizeof(float);
    CHECK(memcmp(first.outputs[1], second.outputs[1], bytes) == 0);
}
BACKEND_VARIANT(the_gradients_repeat, gpu_bf16, true, PRECISION_BF16, ENGINE_AUTO)

TEST(memory_grows_only_with_the_length)
{
    const Target targets[] = {
        target_typical_gpu(PRECISION_BF16, ENGINE_AUTO),
        {PRECISION_TF32, ENGINE_AUTO, 86, 82, .shared_bytes = 99 << 10},
        {PRECISION_FP32, ENGINE_LIBRARY, 80, 108, .shared_bytes = 163 << 10},
    };
    for (int i = 0; i < COUNT_OF(targets); i++) {
        int64_t bytes[2];
        for (int k = 0; k < 2; k++) {
            const AttentionCase row = {"", 512 << 2 * k, 1, 1, 128, .causal = true};
            bytes[k] = checked_plan(arena, attention_trial(arena, &row).graph, targets[i], 2)
                           .scratch_bytes;
        }
        CHECK(bytes[1] <= 4 * bytes[0]);
    }
}
