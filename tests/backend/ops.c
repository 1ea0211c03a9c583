/* Every op and its gradient against the oracle. Rows share a graph, since a GPU compiles each. */
#include "backend/cpu/cpu.h"
#include "ir/build.h"
#include "ir/gradient.h"
#include "support/op_cases.h"
#include "support/trial.h"

static void add_case(Sketch *s, const OpCase *row)
{
    Graph *g = s->g;
    s->inputs.count = 0;
    Value y = op_case_build(s, row);
    graph_output(g, row->why, y);
    Value gradients[3];
    ir_gradients(g, sketch_loss(s, y), s->inputs.items, s->inputs.count, gradients);
    for (int i = 0; i < s->inputs.count; i++) {
        const char *name = arena_format(g->arena, "%s: gradient %d", row->why, i);
        Shape shape = ir_shape(g, gradients[i]);
        if (shape.batched) {
            graph_output(g, name, gradients[i]);
        } else {
            int slot = sketch_slot(s, SLOT_OPTIMIZER, shape, 0);
            graph_assign(g, slot, ir_add(g, ir_state(g, slot), gradients[i]));
        }
    }
}

/* Two full batches, and then one of a single row. */
static void check_kind(Arena *arena, Backend *backend, OpKind kind, int batch_size)
{
    /* The resident engine refuses a convolution that outgrows shared memory. */
    bool resident = backend->target.engine == ENGINE_RESIDENT;
    Sketch s = sketch_new(arena);
    for (const OpCase *row = op_cases; row < op_cases + op_case_count; row++)
        if (op_kind(row->op) == kind && !(row->large && row->op == OP_CONV && resident))
            add_case(&s, row);
    Trial trial = trial_new(arena, s.g, 2 * batch_size + 1, batch_size, 256);
    trial.cursor.lr_scale = 0.25F;
    trial.cursor.accumulate = 2;
    trial_check(arena, &trial, backend);
}

BACKEND_TEST(sources)
{
    check_kind(arena, test_backend(device), OP_KIND_SOURCE, 5);
}

BACKEND_TEST(views)
{
    check_kind(arena, test_backend(device), OP_KIND_VIEW, 5);
}

BACKEND_TEST(reductions)
{
    check_kind(arena, test_backend(device), OP_KIND_REDUCTION, 5);
}

BACKEND_TEST(pools)
{
    check_kind(arena, test_backend(device), OP_KIND_POOL, 5);
}

BACKEND_TEST(scalar_ops)
{
    check_kind(arena, test_backend(device), OP_KIND_SCALAR, 33);
}

BACKEND_TEST(products)
{
    check_kind(arena, test_backend(device), OP_KIND_PRODUCT, 5);
}
BACKEND_VARIANT(products, gpu_library_tf32, true, PRECISION_TF32, ENGINE_LIBRARY)
BACKEND_VARIANT(products, gpu_library_bf16, true, PRECISION_BF16, ENGINE_LIBRARY)
BACKEND_VARIANT(products, gpu_resident_bf16, true, PRECISION_BF16, ENGINE_RESIDENT)

/* So many rows that they are shared out, even where each is little work. */
BACKEND_TEST(large_batches)
{
    const OpCase cases[] = {
        {"a dense layer", OP_MATMUL, SHAPE(33), .other = SHAPE(20, 33)},
        {"a large dense layer", OP_MATMUL, SHAPE(260), .other = SHAPE(257, 260)},
        {"the same, mostly of zeros", OP_MATMUL, SHAPE(260), SHAPE(257, 260), .sparse = true},
        {"a sum of each channel", OP_BATCH_SUM, SHAPE(9, 5), .args = {1}},
        {"images too large for a thread to take its share at once", OP_CONV, SHAPE(26, 26, 1),
         SHAPE(8, 1, 1, 1), .window = window_square(1, 1)},
        {"a small dense layer, mostly of zeros", OP_MATMUL, SHAPE(64), SHAPE(5, 64),
         .sparse = true},
    };
    Sketch s = sketch_new(arena);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        add_case(&s, &cases[i]);
    Trial trial = trial_new(arena, s.g, 330, 301, 0);
    trial_check(arena, &trial, test_backend(device));
}

static void check_loops(Arena *arena, const Simd *simd)
{
    if (!simd)
        test_skip("this processor lacks the instructions");
    for (OpKind kind = OP_KIND_SOURCE; kind <= OP_KIND_SCALAR; kind++)
        check_kind(arena, cpu_backend_new(2, simd), kind, 2);
}

TEST(baseline_loops)
{
    check_loops(arena, simd_baseline());
}

TEST(avx2_loops)
{
    check_loops(arena, simd_avx2());
}

TEST(avx512_loops)
{
    check_loops(arena, simd_avx512());
}

/* Enough elements that a GPU thread takes several rows, which divide neither batch. */
BACKEND_TEST(a_large_map_with_a_factor_for_each_channel)
{
    Sketch s = sketch_new(arena);
    Value factors = ir_state(s.g, sketch_slot(&s, SLOT_PARAMETER, SHAPE(24), 1));
    Value y = ir_mul(s.g, sketch_field(&s, SHAPE(28, 28, 24), STORAGE_F32), factors);
    graph_output(s.g, "product", y);
    graph_output(s.g, "a second result", ir_relu(s.g, y));
    Trial trial = trial_new(arena, s.g, 67 + 6, 67, 256);
    Backend *backend = test_backend(device);
    if (device.gpu && device.engine == ENGINE_LIBRARY) {
        Plan plan;
        Error error;
        CHECK_OK(plan_compile(arena, s.g, backend->target, 67, &plan, &error), error);
        CHECK(plan.steps.items[0].mapping.depth > 1);
    }
    trial_check(arena, &trial, backend);
}
