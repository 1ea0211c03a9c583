#include "compile/plan.h"
#include "support/programs.h"

#define BRANCH "{type: dense, units: 64}, gelu, dropout, {type: dense, units: 8}"
#define FLOW "act_norm, householder, {type: coupling, hidden: 64}"

/* Each is the rest of a block that repeats, and the loss. */
static const char *const cases[][2] = {
    {"residual, layers: [layer_norm, " BRANCH "]", "mean(output^2)"},
    {"residual, layers: [" BRANCH ", batch_norm, relu]", "mean(output^2)"},
    {"transformer, heads: 2, causal: true, rotary: 100, dropout: 0.1", "mean(output^2)"},
    {"sequence, layers: [" FLOW ", transpose, transpose]", "mean(output^2) - logdet(output) / 99"},
    {"coupling", "mean(output^2) - logdet(output) / 99"},
    {"hint", "mean(output^2) - logdet(output) / 99"},
};

enum { FIRST_FLOW = 3, ROWS = 6 };

static Program program_of(Arena *arena, int index, int depth, bool recomputes)
{
    static const Field fields[] = {REAL_FIELD("x", 16, 8)};
    test_context("%s", cases[index][0]);
    return test_program(arena,
                        arena_format(arena,
                                     "model: [{type: %s, repeat: %d, recompute: %s}]\nloss: %s\n"
                                     "optimizer: {type: sgd, lr: 0.1}\ntrain: {batch_size: 4}",
                                     cases[index][0], depth, recomputes ? "true" : "false",
                                     cases[index][1]),
                        FIELDS_OF(fields), ROWS);
}

TEST(recomputing_changes_no_update)
{
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Program programs[] = {program_of(arena, i, 2, false), program_of(arena, i, 2, true)};
        Trial trials[2];
        for (int k = 0; k < 2; k++) {
            trials[k] = program_trial(arena, &programs[k], programs[k].train);
            trial_advance(arena, &trials[k]);
        }
        CHECK(graph_flops(programs[1].train) > 1.1 * graph_flops(programs[0].train));
        for (int64_t at = 0; at < programs[0].state->floats; at++)
            CHECK_CLOSE(trials[1].state[at], trials[0].state[at], 1e-6);
    }
}

BACKEND_TEST(recomputed_blocks_agree_with_the_oracle)
{
    for (int i = 1; i <= FIRST_FLOW; i++) {
        Program program = program_of(arena, i, 2, true);
        Trial trial = program_trial(arena, &program, program.train);
        trial_check(arena, &trial, test_backend(device));
    }
}

/* What four more blocks add to the scratch memory of a large batch. */
static double growth(Arena *arena, int index, Target target, bool recomputes)
{
    int64_t bytes[2];
    for (int k = 0; k < 2; k++) {
        Plan plan;
        Error error;
        Program program = program_of(arena, index, 2 + 4 * k, recomputes);
        CHECK_OK(plan_compile(arena, program.train, target, 4096, &plan, &error), error);
        bytes[k] = plan.scratch_bytes;
    }
    return (double)(bytes[1] - bytes[0]);
}

/* A flow that kept its inputs would grow by at least one a block. Its gradients take some room. */
TEST(a_block_keeps_only_its_input_and_a_flow_not_even_that)
{
    const double inputs = 4.0 * 4096 * 16 * 8 * sizeof(float);
    Target target = target_typical_gpu(PRECISION_TF32, ENGINE_LIBRARY);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        CHECK(growth(arena, i, target, false) > 5 * inputs);
        double grown = growth(arena, i, target, true);
        test_context("%s grows by %g inputs", cases[i][0], grown / inputs);
        CHECK(grown < (i < FIRST_FLOW ? 2.1 : 0.75) * inputs);
    }
}
