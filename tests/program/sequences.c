/* What every model of a sequence promises: that no step sees a later one, and that
 * attention's memory is linear in the length. */
#include "support/programs.h"

enum { TOKENS = 7, STEPS = 9, SAMPLES = 4 };

static Field tokens_field(const char *name, int steps)
{
    return (Field){name, 1, {steps}, .bytes = true, .classes.count = TOKENS, .scale = 1};
}

static Program next_token_program(Arena *arena, const char *layers, const char *loss, int steps)
{
    Field *fields = ARENA_ARRAY(arena, Field, 2);
    fields[0] = tokens_field("x", steps);
    fields[1] = tokens_field("y", steps);
    fields[1].is_next_token = true;
    const char *yaml =
        arena_format(arena,
                     "model: [{type: embedding, size: 8, name: e}, %s, {type: dense, units: 7}]\n"
                     "loss: %s\noptimizer: {type: sgd, lr: 0.1}\ntrain: {batch_size: 4}\n",
                     layers, loss);
    test_context("%s", layers);
    return test_program(arena, yaml, (Fields){fields, 2}, SAMPLES);
}

/* Sample i differs from sample 0 only from step 2 * i on. */
BACKEND_TEST(no_step_sees_a_later_one)
{
    Program program = next_token_program(
        arena,
        "positions, {type: transformer, heads: 2, causal: true},"
        " {type: attention, heads: 4, key_heads: 2, rotary: 100, causal: true},"
        " {type: conv1d, filters: 8, kernel: 3, padding: causal}, {type: gru, units: 8}",
        "cross_entropy", STEPS);
    CHECK(!program.objection);
    uint8_t x[SAMPLES][STEPS];
    for (int i = 0; i < SAMPLES; i++)
        for (int step = 0; step < STEPS; step++)
            x[i][step] = (uint8_t)((step * step + (step >= 2 * i ? i : 0)) % TOKENS);
    Trial trial = program_trial(arena, &program, test_prediction(&program, "output").graph);
    trial.set.columns = &(Column){x, .row_bytes = STEPS};
    trial.set.column_count = 1;
    const float *scores = trial_run(arena, &trial, test_backend(device)).outputs[0];
    for (int i = 1; i < SAMPLES; i++)
        for (int at = 0; at < STEPS * TOKENS; at++)
            CHECK_INT(scores[i * STEPS * TOKENS + at] == scores[at], at / TOKENS < 2 * i);
}

TEST(a_next_token_model_must_be_causal)
{
    static const struct {
        const char *layers, *culprit; /* NULL if it is causal */
    } cases[] = {
        {"{type: transformer, heads: 2}", "transformer1.self_attn"},
        {"{type: attention, heads: 2}, {type: attention, heads: 2, causal: true}", "attention1"},
        {"{type: attention, heads: 2, context: e}", "attention1"},
        {"{type: lstm, units: 4, bidirectional: true}", "lstm1"},
        {"{type: conv1d, filters: 4, kernel: 3, padding: same}", "conv1d1"},
        {"batch_norm", "batch_norm1"},
        {"{type: group_norm, groups: 2}", "group_norm1"},
        {"transpose, {type: dense, units: 9}, transpose", "dense1"},
        {"{type: expr, value: 'e - mean(e, axis=0)'}", "expr1"},
        {"{type: expr, value: 'concat(e[1:, :], e[:1, :], axis=0)'}", "expr1"},
        {"{type: expr, value: 'matmul(e, transpose(e))'}", "expr1"},
        {"{type: expr, value: 'e + e[:1, :]'}", "expr1"},
        {"{type: expr, value: 'one_hot(y)'}", "the target itself"},
        {"layer_norm, dropout, {type: expr, value: 'input * e - max(e, axis=1, keepdims=true)'}",
         NULL},
        {"{type: reshape, shape: [9, 2, 4]}, softmax, {type: reshape, shape: [9, 8]}", NULL},
        {"{type: expr, value: 'concat(e[:, ::2], e[:, 1::2])'}", NULL},
        {"transpose, relu, transpose, {type: parameter, name: p}, {type: add, from: [e, p]}", NULL},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const Error *objection =
            next_token_program(arena, cases[i].layers, "cross_entropy", STEPS).objection;
        CHECK_INT(objection != NULL, cases[i].culprit != NULL);
        if (objection)
            CHECK_CONTAINS(objection->message,
                           arena_format(arena, "%s lets a step see later ones", cases[i].culprit));
    }
}

TEST(so_must_one_whose_loss_is_written_out)
{
    static const struct {
        const char *loss;
        bool refused;
    } cases[] = {
        {"-mean(log_softmax(output) * one_hot(y))", true},
        {"cross_entropy(output[2:, :], y[2:])", true},
        {"cross_entropy(output[-1, :], y[-1])", false},
        {"cross_entropy(output, x)", false},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Program program =
            next_token_program(arena, "{type: attention, heads: 1}", cases[i].loss, STEPS);
        CHECK_INT(program.objection != NULL, cases[i].refused);
    }
}

static int64_t training_bytes(Arena *arena, int steps)
{
    Program program = next_token_program(
        arena, "{type: transformer, heads: 2, causal: true, rotary: 100, dropout: 0.1}",
        "cross_entropy", steps);
    Plan plan;
    Error error;
    CHECK_OK(plan_compile(arena, program.train, target_cpu(), 1, &plan, &error), error);
    return plan.scratch_bytes;
}

TEST(attention_takes_memory_linear_in_the_length)
{
    CHECK(training_bytes(arena, 8192) < 9 * training_bytes(arena, 1024));
    CHECK(training_bytes(arena, 32768) < 6 * training_bytes(arena, 8192)); /* a head at a time */
}

/* Several strips of steps, and heads and keys that fill no whole vector. */
TEST(attention_over_many_steps_matches_the_oracle)
{
    Program program = next_token_program(
        arena,
        "{type: attention, heads: 2, key_heads: 1, head_size: 19, causal: true, dropout: 0.2},"
        " {type: padding, length: 'x[0] * 9'}, {type: attention, heads: 2, context: 'input[:35, "
        ":]'}",
        "cross_entropy", 53);
    Trial trial = program_trial(arena, &program, program.eval);
    trial_check(arena, &trial, test_backend((TestDevice){0}));
    trial = program_trial(arena, &program, program.train);
    trial_check(arena, &trial, test_backend((TestDevice){0}));
}
