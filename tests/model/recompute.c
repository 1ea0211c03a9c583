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

/* What each of so many more blocks adds to the scratch memory of a large batch, in its inputs. The
 * first few blocks are left out: they keep less than the rest. */
static double growth(Arena *arena, int index, Target target, bool recomputes, int more)
{
    enum { SHALLOW = 6, BATCH = 4096, INPUT_BYTES = sizeof(float) * BATCH * 16 * 8 };
    int64_t bytes[2];
    for (int k = 0; k < 2; k++) {
        Plan plan;
        Error error;
        Program program = program_of(arena, index, SHALLOW + more * k, recomputes);
        CHECK_OK(plan_compile(arena, program.train, target, BATCH, &plan, &error), error);
        bytes[k] = plan.scratch_bytes;
    }
    double grown = (double)(bytes[1] - bytes[0]) / more / INPUT_BYTES;
    test_context("%s grows by %g inputs", cases[index][0], grown);
    return grown;
}

TEST(a_block_keeps_only_its_input)
{
    Target target = target_typical_gpu(PRECISION_TF32, ENGINE_LIBRARY);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        CHECK(growth(arena, i, target, false, 4) > 5);
        CHECK(i >= FIRST_FLOW || growth(arena, i, target, true, 4) < 2.1);
    }
}

/* The holes between buffers vary by a few inputs from one depth to the next, so this takes many
 * blocks. */
TEST(a_flow_keeps_no_inputs)
{
    const Target targets[] = {target_cpu(), target_typical_gpu(PRECISION_TF32, ENGINE_LIBRARY),
                              target_typical_gpu(PRECISION_TF32, ENGINE_AUTO)};
    for (int i = FIRST_FLOW; i < COUNT_OF(cases); i++)
        for (int k = 0; k < COUNT_OF(targets); k++)
            CHECK(growth(arena, i, targets[k], true, 16) < 0.2);
}
