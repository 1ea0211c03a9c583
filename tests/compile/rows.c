/* Row fusion: a norm or a softmax keeps its row on chip, and so takes few launches. */
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "support/plan_checks.h"
#include "support/programs.h"

typedef struct {
    const char *product; /* on either side of the layer */
    const char *layer;
    Field x;
    int batch_size;
} RowCase;

#define DENSE(units) "{type: dense, units: " #units "}"
#define CONV(filters) "{type: conv, filters: " #filters ", kernel: 3, padding: same}"

static const RowCase cases[] = {
    {DENSE(512), "layer_norm", REAL_FIELD("x", 64), 4096},
    {DENSE(300), "rms_norm", REAL_FIELD("x", 64), 100},
    {DENSE(1000), "softmax", REAL_FIELD("x", 64), 256},
    {DENSE(384), "layer_norm", REAL_FIELD("x", 256, 64), 64},
    {DENSE(768), "rms_norm", REAL_FIELD("x", 1024, 64), 8},
    {DENSE(200), "softmax", REAL_FIELD("x", 197, 64), 32},
    {CONV(64), "{type: group_norm, groups: 8, activation: silu}", REAL_FIELD("x", 64, 64, 8), 64},
    {CONV(96), "{type: group_norm, groups: 32}", REAL_FIELD("x", 7, 7, 8), 20},
};

static Plan plan_of(Arena *arena, const char *layers, Field x, int batch_size, Target target)
{
    const char *yaml = arena_format(arena,
                                    "model: [%s]\nloss: mean(output * output)\noptimizer: "
                                    "adam\ntrain: {epochs: 1, batch_size: %d}\n",
                                    layers, batch_size);
    Program program = test_program(arena, yaml, (Fields){&x, 1}, batch_size);
    return checked_plan(arena, program.train, target, batch_size);
}

/* The launches of our own kernels between the first two products, which are the forward ones. */
static int forward_launches(const Plan *plan)
{
    int products = 0;
    int launches = 0;
    VEC_EACH (launch, plan->launches) {
        products += launch->kind == LAUNCH_LIBRARY;
        launches += launch->kind != LAUNCH_LIBRARY && products == 1;
    }
    return launches;
}

TEST(one_launch_forwards_and_at_most_two_backwards)
{
    for (const RowCase *row = cases; row < cases + COUNT_OF(cases); row++) {
        for (Precision precision = PRECISION_TF32; precision <= PRECISION_BF16; precision++) {
            test_context("%s after %s, in %s", row->layer, row->product, precision_name(precision));
            const char *layers[] = {row->layer, "tanh"};
            Plan plans[2];
            for (int i = 0; i < 2; i++)
                plans[i] = plan_of(
                    arena, arena_format(arena, "%s, %s, %s", row->product, layers[i], row->product),
                    row->x, row->batch_size, target_typical_gpu(precision, ENGINE_LIBRARY));
            /* An activation takes one launch each way. */
            if (forward_launches(&plans[0]) != 1 ||
                plans[0].launches.count > plans[1].launches.count + 1)
                FAIL("%s", plan_text(&plans[0], arena));
        }
    }
}

TEST(residual_blocks_of_layer_norm_and_gelu)
{
    Plan plan =
        plan_of(arena,
                "{type: residual, repeat: 4, layers: [layer_norm, {type: dense, units: 2048, "
                "activation: gelu}, " DENSE(512) "]}, layer_norm, " DENSE(100) ", softmax",
                (Field)REAL_FIELD("x", 512), 4096, target_typical_gpu(PRECISION_BF16, ENGINE_AUTO));
    CHECK(plan.launches.count <= 55);
}
