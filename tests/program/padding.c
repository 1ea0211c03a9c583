/* Padding counts for nothing: a model gives what it would give for the real steps alone. */
#include "program/objective.h"
#include "support/programs.h"

enum { TOKENS = 7, LONGEST = 5, STEPS = 9, SAMPLES = 4 };

static const int uneven[SAMPLES] = {LONGEST, 1, 3, 4};
static const int even[SAMPLES] = {LONGEST, LONGEST, LONGEST, LONGEST};

typedef struct {
    const int *lengths;
    int steps;
    int filler;  /* TOKENS is a void, of which the field itself knows */
    int batches; /* that accumulate; 0 for one */
} Layout;

typedef struct {
    const Graph *graph;
    const float *state;
    double means[16];
    int meters;
} Trained;

/* One step of SGD. No real token of x is 0. The labels of its padding are real classes, which
 * differ with the layout. */
static Trained train(Arena *arena, const char *yaml, Layout layout, TestDevice device)
{
    int steps = layout.steps;
    Field *fields = ARENA_ARRAY(arena, Field, 2);
    fields[0] = (Field){"x", 1, {steps}, .bytes = true, .classes.count = TOKENS, .scale = 1};
    fields[1] = fields[0];
    fields[1].name = "y";
    fields[0].has_void = layout.filler == TOKENS;
    uint8_t *x = ARENA_ARRAY(arena, uint8_t, SAMPLES * steps);
    uint8_t *y = ARENA_ARRAY(arena, uint8_t, SAMPLES * steps);
    for (int i = 0; i < SAMPLES * steps; i++) {
        bool real = i % steps < layout.lengths[i / steps];
        x[i] = (uint8_t)(real ? 1 + (i / steps + 5 * (i % steps)) % (TOKENS - 1) : layout.filler);
        y[i] = (uint8_t)((real ? i % steps : steps) % TOKENS);
    }
    int batches = (int)max64(layout.batches, 1);
    yaml = arena_format(
        arena, "%s\noptimizer: {type: sgd, lr: 0.1}\ntrain: {batch_size: %d, accumulate: %d}", yaml,
        SAMPLES / batches, batches);
    Program program = test_program(arena, yaml, (Fields){fields, 2}, SAMPLES);
    Trial trial = program_trial(arena, &program, program.train);
    trial.set.columns = (Column[]){{x, .row_bytes = steps}, {y, .row_bytes = steps}};
    Outcome outcome = trial_run(arena, &trial, test_backend(device));
    Trained trained = {program.train, .state = outcome.state};
    trained.meters = meters_average(program.train, outcome.meters, SAMPLES, trained.means);
    return trained;
}

static void check_alike(const Trained *a, const Trained *b)
{
    for (int i = 0; i < a->meters; i++)
        CHECK_CLOSE(b->means[i], a->means[i], 2e-5);
    VEC_EACH (slot, a->graph->state->slots)
        for (int64_t at = slot->offset; at < slot->offset + shape_count(slot->shape); at++)
            CHECK_CLOSE(b->state[at], a->state[at], 2e-5);
}

BACKEND_TEST(padding_counts_for_nothing)
{
    static const char yaml[] =
        "model:\n"
        "  - {type: embedding, size: 4}\n"
        "  - {type: positions, count: 9}\n"
        "  - {type: transformer, heads: 2, hidden: 4}\n"
        "  - batch_norm\n"
        "  - {type: group_norm, groups: 2, name: steps}\n"
        "  - {type: dense, units: 7, name: tags}\n"
        "  - {type: global_avg_pool, from: steps, name: average}\n"
        "  - {type: global_max_pool, from: steps, name: most}\n"
        "  - {type: class_token, from: steps}\n"
        "  - {type: attention, heads: 1, context: steps}\n"
        "  - {type: step, index: -1}\n"
        "loss:\n"
        "  tagging: cross_entropy(tags, y)\n"
        "  pools: sum(average * most * output * steps[-1, :] * mean(steps^2, axis=0))\n"
        "  by_hand: sum(matmul(softmax(transpose(tags)), steps)) + sum(max(transpose(tags), "
        "axis=1))\n"
        "metrics: {right: 'accuracy(tags, y)', size: 'mae(tags, 0)'}";
    Trained tight = train(arena, yaml, (Layout){uneven, LONGEST, .filler = TOKENS}, device);
    Trained loose = train(arena, yaml, (Layout){uneven, STEPS, .filler = TOKENS}, device);
    check_alike(&tight, &loose);
}

#define EXPR(value) "{type: expr, value: '" value "'}"
#define AS_IMAGE "{type: reshape, shape: [-1, 4, 1], order: channels_last}, "

TEST(whatever_moves_or_mixes_steps_gives_what_the_real_ones_give_alone)
{
    static const char *const cases[] = {
        EXPR("matmul(softmax(matmul(e, transpose(e[1:, :]))), e[1:, :])"),
        EXPR("matmul(transpose(e), e) + max(matmul(e, transpose(e)))"),
        EXPR("softmax(e, axis=0) * e + argmax(e, axis=0) + e[3, :]"),
        EXPR("e[1:, :] - e[:-1, :]"),
        EXPR("e[-3:-1, :] * e[1:3, :]"),
        EXPR("e[::2, 1::2]"),
        EXPR("concat(e[:1, :], e, 2 * e, [[1, 2, 3, 4]], axis=0)") ", {type: gru, units: 2}",
        EXPR("e / sqrt(sum(e^2, axis=1, keepdims=true))") ", {type: attention, heads: 2}",
        EXPR("kl_normal(e, e / 9) + normal_nll(e)"),
        EXPR("cross_entropy(e[0], argmax(e[1])) + accuracy(e[2], argmax(e[2]))"),
        "{type: reshape, shape: [-1, 2]}, {type: gru, units: 2, output: last}",
        EXPR("e * logdet(flow(e))"),
        "upsample1d, {type: conv_transpose1d, filters: 2, kernel: 3, stride: 2}",
        AS_IMAGE "{type: conv, filters: 2, kernel: 3, stride: 2, padding: same}, batch_norm",
        AS_IMAGE "{type: max_pool, size: 3, stride: 1}, upsample, {type: group_norm, groups: 1}",
        AS_IMAGE "{type: patches, size: [1, 2], units: 2}, global_avg_pool",
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i]);
        const char *yaml =
            arena_format(arena,
                         "networks: {flow: [act_norm, {type: coupling, hidden: 2}]}\n"
                         "model: [{type: embedding, size: 4, name: e}, %s]\n"
                         "loss: mean(sin(output + 1))",
                         cases[i]);
        Trained alone = train(arena, yaml, (Layout){even, LONGEST, .filler = 0}, (TestDevice){0});
        Trained padded =
            train(arena, yaml, (Layout){even, STEPS, .filler = TOKENS}, (TestDevice){0});
        check_alike(&alone, &padded);
    }
}

TEST(batches_that_accumulate_weigh_by_their_real_steps)
{
    const char *yaml = "model: [{type: embedding, size: 7}]\nloss: {a: 2 * cross_entropy}";
    Trained whole = train(arena, yaml, (Layout){uneven, STEPS, .filler = TOKENS}, (TestDevice){0});
    Trained parts = train(arena, yaml, (Layout){uneven, STEPS, TOKENS, 2}, (TestDevice){0});
    check_alike(&whole, &parts);
}

/* y counts the steps, and x starts with 1, 2, 3 and 4. */
TEST(a_loss_is_the_mean_over_the_real_steps_of_the_batch)
{
    static const struct {
        const char *why, *loss;
        double wanted;
    } cases[] = {
        {"a long sample weighs more", "mean(0 * output[0] + y)", (10 + 0 + 3 + 6) / 13.0},
        {"but not if its steps are pooled first", "mae(0 * mean(output), x[0])", 2.5},
        {"the class that fills an input is void where that is a target",
         "0 * sum(output) + accuracy(one_hot(max(x[1:], 1), 7), x[1:])", 1},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        const char *yaml = arena_format(
            arena, "model: [{type: embedding, size: 7, padding: 0}]\nloss: '%s'", cases[i].loss);
        Trained trained = train(arena, yaml, (Layout){uneven, STEPS, .filler = 0}, (TestDevice){0});
        CHECK_CLOSE(trained.means[0], cases[i].wanted, 1e-6);
    }
}

TEST(a_padded_input_is_padded_as_a_target_too)
{
    static const Field field = REAL_FIELD("x", 3, 1);
    static const float rows[][3] = {{2, 4, -1}};
    const char *yaml =
        "{model: [{type: padding, value: -1}, flatten, {type: dense, units: 3, init: zeros}], "
        "loss: 'mse(output, x)'}";
    Program program = test_program(arena, yaml, (Fields){&field, 1}, 1);
    Trial trial = program_trial(arena, &program, program.eval);
    trial.set.columns = &(Column){rows, .row_bytes = sizeof rows};
    CHECK_CLOSE(*trial_means(arena, trial), 10, 1e-6);
}

TEST(an_embedding_names_its_padding_as_the_data_does)
{
    static const char *const ids[] = {"1", "2", "7"};
    static const uint8_t rows[][2] = {{1, 0}};
    Field field = {"x", 1, {2}, .bytes = true, .classes = {3, true, ids}, .scale = 1};
    const char *yaml =
        "{model: [{type: embedding, size: 1, padding: 1}], loss: sum(0 * output + 1)}";
    Program program = test_program(arena, yaml, (Fields){&field, 1}, 1);
    Trial trial = program_trial(arena, &program, program.eval);
    trial.set.columns = &(Column){rows, .row_bytes = 2};
    CHECK(*trial_means(arena, trial) == 1);
}

TEST(padding_at_the_start_is_refused)
{
    static const struct {
        uint8_t rows[2][3];
        bool refused;
    } cases[] = {
        {{{0, 0, 1}, {2, 1, 1}}, true},
        {{{0, 2, 1}, {2, 1, 0}}, false},
    };
    Field field = {"x", 1, {3}, .bytes = true, .classes.count = TOKENS, .scale = 1};
    const char *yaml = "{model: [{type: embedding, size: 2, padding: 0}], loss: sum(output)}";
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Dataset dataset = {{&field, 1},
                           .splits[SPLIT_TRAIN] = {2, .rows = (const void *[]){cases[i].rows}}};
        const Error *objection = test_program_of_data(arena, yaml, &dataset).objection;
        CHECK_INT(objection != NULL, cases[i].refused);
    }
}
