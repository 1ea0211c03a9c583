/* Dense layers and embeddings that are too large for the tables of ops, at the sizes where a GPU's
 * kernels for them change their ways. */
#include "base/numbers.h"
#include "compile/implementation.h"
#include "ir/build.h"
#include "ir/gradient.h"
#include "support/op_cases.h"
#include "support/plan_checks.h"
#include "support/trial.h"

#include <string.h>

typedef struct {
    const char *why;
    int steps, in, out;
    int processors; /* that the plan is made for, which sets the size of its tiles */
} DenseCase;

static const DenseCase dense_cases[] = {
    {"all the terms at once", 600, 128, 192, 132},
    {"more terms than the ring holds", 150, 600, 72, 132},
    {"a ragged edge on every side", 901, 100, 65, 132},
    {"middling tiles", 400, 256, 128, 48},
    {"tall tiles", 533, 328, 64, 16},
    {"the largest tiles", 410, 200, 250, 24},
    {"a gradient in tall tiles, with a ragged edge", 100, 392, 200, 24},
    {"few rows", 5, 784, 264, 132},
    {"few rows, and a ragged edge on every side", 11, 301, 259, 132},
    {"few rows, in wider tiles", 16, 264, 400, 48},
    {"few rows, in square tiles", 21, 260, 270, 20},
    {"few rows, and more terms than the registers hold", 1, 1200, 520, 132},
    {"long sums for y are split, and the last split is short", 9, 7500, 70, 132},
    {"and so are those for x", 4, 140, 5000, 132},
};

enum { BATCH = 3, SAMPLES = 5 };

/* A dense layer with a residual branch, its input's gradient and its update. */
static Trial dense_trial(Arena *arena, const DenseCase *row, int batch)
{
    Sketch s = sketch_new(arena);
    Graph *g = s.g;
    Value x = sketch_field(&s, SHAPE(row->steps, row->in), STORAGE_F32);
    Value w = sketch_input(&s, SHAPE(row->out, row->in));
    Value y = ir_add(g, ir_matmul(g, x, w), sketch_input(&s, SHAPE(row->out)));
    Value gradients[2] = {0};
    ir_gradients(g, sketch_loss(&s, y), (Value[]){x, w}, 2, gradients);
    graph_output(g, "y", y);
    graph_output(g, "dx", ir_add(g, gradients[0], x));
    graph_assign(g, graph_node(g, w)->as.slot, ir_sub(g, w, ir_scale(g, gradients[1], 0.1)));
    Trial trial = trial_new(arena, g, SAMPLES, batch, 0);
    trial.label = row->why;
    return trial;
}

TEST(a_large_weight_times_one_vector_matches_the_oracle)
{
    Trial trial = dense_trial(arena, &(DenseCase){"as in generation", 1, 272, .out = 301}, 1);
    trial_check(arena, &trial, test_backend((TestDevice){0}));
}

TEST(the_dense_cases_reach_every_tiling)
{
    unsigned large = 0;
    unsigned skinny[2] = {0};
    int whole_sums = 0;
    int split_sums = 0;
    int tall_sums = 0;
    int split_rows[2] = {0};
    for (const DenseCase *row = dense_cases; row < dense_cases + COUNT_OF(dense_cases); row++) {
        test_context("%s", row->why);
        Target target = target_typical_gpu(PRECISION_BF16, ENGINE_AUTO);
        target.processors = row->processors;
        Plan plan = checked_plan(arena, dense_trial(arena, row, BATCH).graph, target, BATCH);
        int found = 0;
        VEC_EACH (step, plan.steps) {
            const Product *product = &step->product;
            Tiling tiling = step->mapping.tiling;
            if (product->implementation == &skinny_dense_implementation)
                skinny[product->gives == GIVES_X] |= (unsigned)(tiling.down * tiling.across);
            else if (product->implementation == &grid_dense_implementation)
                large |= (unsigned)(tiling.down * tiling.across);
            else
                continue;
            found += product->gives != GIVES_W;
            whole_sums += product->gives == GIVES_W && tiling.splits == 1;
            split_sums += product->gives == GIVES_W && tiling.splits > 1;
            split_rows[product->gives == GIVES_X] += product->gives != GIVES_W && tiling.splits > 1;
            tall_sums += product->gives == GIVES_W && tiling.down == 128;
        }
        CHECK_INT(found, 2);
    }
    CHECK(whole_sums > 0 && split_sums > 0 && tall_sums > 0);
    CHECK(split_rows[0] > 0 && split_rows[1] > 0);
    CHECK_INT(large, 32 * 64 | 64 * 64 | 128 * 64 | 128 * 128);
    for (int i = 0; i < COUNT_OF(skinny); i++)
        CHECK_INT(skinny[i], 16 * 16 | 16 * 32 | 32 * 32);
}

static void dense_layers(Arena *arena, TestDevice device)
{
    for (const DenseCase *row = dense_cases; row < dense_cases + COUNT_OF(dense_cases); row++) {
        Backend *backend = test_backend(device);
        backend->target.processors = (int)min64(row->processors, backend->target.processors);
        Trial trial = dense_trial(arena, row, BATCH);
        trial_check(arena, &trial, backend);
    }
}
BACKEND_VARIANT(dense_layers, gpu_tf32, true, PRECISION_TF32, ENGINE_AUTO)
BACKEND_VARIANT(dense_layers, gpu_bf16, true, PRECISION_BF16, ENGINE_AUTO)

typedef struct {
    const char *why;
    int entries, width, steps;
    double skew; /* the higher, the more of the lookups are of the first entries */
} EmbeddingCase;

static const EmbeddingCase embedding_cases[] = {
    {"a few lookups", 5, 3, 1, 1},
    {"most entries are never looked up", 5000, 40, 90, 1},
    {"one entry has most of the lookups, in several rounds", 300, 10, 3000, 40},
    {"a single entry", 1, 8, 700, 1},
};

/* Some lookups are past the table's end. */
static Trial embedding_trial(Arena *arena, const EmbeddingCase *row)
{
    Sketch s = sketch_new(arena);
    Graph *g = s.g;
    int slot = sketch_slot(&s, SLOT_PARAMETER, SHAPE(row->entries, row->width), 1);
    Value table = ir_state(g, slot);
    Value unit = ir_abs(g, sketch_field(&s, SHAPE(row->steps), STORAGE_F32));
    Value place = ir_scale(g, ir_pow(g, unit, ir_const(g, row->skew)), 1.25 * row->entries);
    Value gradient = 0;
    ir_gradients(g, sketch_loss(&s, ir_lookup(g, table, ir_floor(g, place))), &table, 1, &gradient);
    graph_assign(g, slot, ir_sub(g, table, gradient));
    Trial trial = trial_new(arena, g, SAMPLES, BATCH, 0);
    trial.label = row->why;
    return trial;
}

BACKEND_TEST(embedding_gradients)
{
    for (int i = 0; i < COUNT_OF(embedding_cases); i++) {
        Trial trial = embedding_trial(arena, &embedding_cases[i]);
        trial_check(arena, &trial, test_backend(device));
    }
}
