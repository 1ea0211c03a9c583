#include "base/text.h"
#include "support/programs.h"

#include <string.h>

static const Field fields[] = {REAL_FIELD("x", 4, 4, 2), LABEL_FIELD("y", 3)};

#define HEAD "flatten, {type: dense, units: classes, name: head}"

static const char *joined(Arena *arena, Names names)
{
    Text text = {.arena = arena};
    for (int i = 0; i < names.count; i++)
        text_printf(&text, "%s%s", i ? " " : "", names.items[i]);
    return text_string(&text);
}

TEST(labels_are_found_before_the_data_is_loaded)
{
    static const struct {
        const char *why, *yaml, *labels;
    } cases[] = {
        {"a bare loss means y", "loss: cross_entropy", "y"},
        {"a regression has none", "{loss: mse, metrics: [mae]}", ""},
        {"a metric alone is enough", "{loss: bce, metrics: [Accuracy]}", "y"},
        {"only the labels' argument", "loss: {a: 'top_k(p, q, 2) + sum(one_hot(r[0]))'}", "q r"},
        {"a first layer reads x", "model: [{type: sequence, layers: [embedding]}, embedding]", "x"},
        {"through two networks' inputs",
         "networks: {f: {inputs: [a, b], layers: [{type: expr, value: g(b)}]}, g: [embedding]}\n"
         "phases: [{loss: 'f(p, q)'}]",
         "q"},
        {"a network may read a field", "networks: {f: [{type: embedding, from: kind}]}", "kind"},
        {"a cycle ends", "{networks: {f: [{type: expr, value: f(input)}]}, loss: f(x)}", ""},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        Config config;
        Spec spec;
        Error error;
        CHECK_OK(config_parse(&config, arena, "test.yaml", cases[i].yaml, (Overrides){0}, &error),
                 error);
        CHECK_OK(spec_read(&config, &spec, &error), error);
        CHECK_STRING(joined(arena, spec.labels), cases[i].labels);
    }
}

TEST(tensors_are_named_by_dotted_paths)
{
    Program program =
        test_program(arena,
                     "model: [{type: dense, units: 2, bias: false, name: first}, {type: dense, "
                     "units: 2, bias: false},"
                     " {type: residual, repeat: 2, layers: [{type: conv, filters: 2, kernel: 1, "
                     "bias: false}]}]\n"
                     "networks: {net: [{type: residual, layers: [relu], shortcut: [layer_norm]}]}\n"
                     "loss: sum(net(net(output)))\noptimizer: sgd",
                     FIELDS_OF(fields), 8);
    Names names = {0};
    VEC_EACH (slot, program.state->slots)
        VEC_PUSH(arena, names, slot->name);
    CHECK_STRING(
        joined(arena, names),
        "first.weight dense2.weight residual1.0.conv1.weight residual1.1.conv1.weight "
        "net.residual1.shortcut.layer_norm1.weight net.residual1.shortcut.layer_norm1.bias");
    CHECK_INT(program.parameters, 4 * 4 + 2 * 2);
}

TEST(meters_and_the_monitor)
{
    static const struct {
        const char *yaml, *meters;
        int monitor;
        bool maximize;
    } cases[] = {
        {"loss: cross_entropy", "loss", 0, false},
        {"loss: {a: cross_entropy, b: sum(head)}, metrics: [accuracy]", "loss a b accuracy", 3,
         true},
        {"loss: cross_entropy, metrics: {size: sum(head), two: 'top_k(head, y, 2)'}, monitor: two",
         "loss size two", 2, true},
        {"loss: cross_entropy, metrics: {wrong: 1 - accuracy}", "loss wrong", 1, false},
        {"phases: [{name: p, update: model, loss: {a: cross_entropy}}], monitor: {metric: p.a, "
         "mode: max}",
         "loss p p.a", 2, true},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].yaml);
        Program program =
            test_program(arena, arena_format(arena, "{model: [" HEAD "], %s}", cases[i].yaml),
                         FIELDS_OF(fields), 8);
        Names names = {0};
        VEC_EACH (meter, program.train->meters)
            VEC_PUSH(arena, names, meter->name);
        CHECK_STRING(joined(arena, names), cases[i].meters);
        CHECK_INT(program.eval->meters.count, names.count);
        CHECK_INT(program.monitor.meter, cases[i].monitor);
        CHECK_INT(program.monitor.maximize, cases[i].maximize);
    }
}

TEST(the_length_of_a_run)
{
    static const struct {
        const char *train;
        int64_t steps_per_epoch, total_steps;
    } cases[] = {
        {"batch_size: 3", 4, 4},
        {"batch_size: 3, drop_last: true, epochs: 2", 3, 6},
        {"batch_size: 3, accumulate: 3, epochs: 2", 2, 4},
        {"batch_size: 100, epochs: 9, steps: 5", 1, 5},
        {"batch_size: 5, time_limit: 1m", 2, INT64_MAX},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].train);
        const char *yaml = arena_format(
            arena, "{model: [" HEAD "], loss: cross_entropy, train: {%s}}", cases[i].train);
        Program program = test_program(arena, yaml, FIELDS_OF(fields), 10);
        CHECK_INT(program.steps_per_epoch, cases[i].steps_per_epoch);
        CHECK_INT(program.total_steps, cases[i].total_steps);
    }
}

TEST(a_prediction_reads_only_what_it_needs)
{
    static const Field three[] = {REAL_FIELD("x", 4), LABEL_FIELD("y", 3), REAL_FIELD("price", 1)};
    Program program =
        test_program(arena,
                     "model: [{type: dense, units: 1, name: guess}, {type: dense, units: 3}]\n"
                     "outputs: {chances: softmax(output), noisy: one_hot(y) + randn(3)}\n"
                     "loss: cross_entropy + mse(guess, price)",
                     FIELDS_OF(three), 8);
    Prediction chances = test_prediction(&program, NULL);
    CHECK(chances.reads[0] && !chances.reads[1] && !chances.reads[2] && !chances.random);
    CHECK(chances.classes_of == &three[1] && chances.probabilities);
    Prediction logits = test_prediction(&program, "output");
    CHECK(logits.classes_of == &three[1] && !logits.probabilities);
    Prediction noisy = test_prediction(&program, "noisy");
    CHECK(!noisy.reads[0] && noisy.reads[1] && noisy.random && !noisy.classes_of);
    CHECK(test_prediction(&program, "guess").units_of == &three[2]);

    Error error;
    CHECK(!program_predict(&program, "noise", false, &noisy, &error));
    CHECK_CONTAINS(error.message, "did you mean 'noisy'?");
}

static bool draws_noise(Arena *arena, const Graph *g)
{
    const bool *needed = graph_needed(g, arena);
    for (Value value = 0; value < g->nodes.count; value++)
        if (needed[value] && graph_node(g, value)->op == OP_RANDOM)
            return true;
    return false;
}

BACKEND_TEST(a_frozen_part_passes_gradients_and_never_changes)
{
    Program program =
        test_program(arena,
                     "model: [{type: conv, filters: 3, kernel: 3}, {type: sequence, name: body, "
                     "layers: [batch_norm,"
                     " dropout, act_norm, {type: conv, filters: 2, kernel: 1}]}, " HEAD "]\n"
                     "freeze: ['body.*']\nloss: cross_entropy\noptimizer: {type: adamw, lr: 0.1}\n"
                     "train: {batch_size: 3, ema: 0.5}",
                     FIELDS_OF(fields), 7);
    CHECK(!program.init && !draws_noise(arena, program.train));
    CHECK_INT(program.parameters - program.trainable, 6 + 6 + 8);
    Trial trial = program_trial(arena, &program, program.train);
    Outcome outcome = trial_run(arena, &trial, test_backend(device));
    VEC_EACH (slot, program.state->slots) {
        test_context("%s", slot->name);
        size_t size = (size_t)shape_count(slot->shape) * sizeof(float);
        bool same = !memcmp(outcome.state + slot->offset, trial.state + slot->offset, size);
        CHECK_INT(same, strstr(slot->name, "body.") != NULL);
    }
}

TEST(a_metric_leaves_running_statistics_alone)
{
    float means[2];
    for (int with = 0; with < 2; with++) {
        const char *yaml =
            arena_format(arena, "{networks: {f: [batch_norm]}, loss: sum(f(x)^3), metrics: [%s]}",
                         with ? "sum(f(x + 5))" : "");
        Program program = test_program(arena, yaml, FIELDS_OF(fields), 8);
        Trial trial = program_trial(arena, &program, program.train);
        trial_advance(arena, &trial);
        means[with] = *trial_tensor(&trial, "f.batch_norm1.running_mean");
    }
    CHECK(means[0] != 0 && means[0] == means[1]);
}

/* With inputs of 1 each network is one number, so every update can be followed by hand. */
TEST(each_phase_sees_the_weights_that_the_last_one_left)
{
    Program program = test_program(
        arena,
        "networks: {a: &one [{type: dense, units: 1, bias: false, init: zeros}], b: *one}\n"
        "phases:\n"
        "  - {name: first, update: [a], loss: '(a([1]) + b([1]) - 1)^2', repeat: 2}\n"
        "  - {name: second, update: [b], loss: '(a([1]) - b([1]))^2', optimizer: {type: sgd, lr: "
        "0.1}}\n"
        "optimizer: {type: sgd, lr: 0.25}",
        FIELDS_OF(fields), 1);
    Trial trial = program_trial(arena, &program, program.train);
    Oracle oracle = trial_advance(arena, &trial);
    CHECK_CLOSE(*trial_tensor(&trial, "a.dense1.weight"), 0.75, 1e-7);
    CHECK_CLOSE(*trial_tensor(&trial, "b.dense1.weight"), 0.15, 1e-7);
    const double wanted[] = {0.625 + 0.5625, (1 + 0.25) / 2, 0.5625};
    for (int i = 0; i < COUNT_OF(wanted); i++)
        CHECK_CLOSE(oracle.values[program.train->meters.items[i].value][0], wanted[i], 1e-7);
}

#define GAN                                                                                        \
    "networks:\n"                                                                                  \
    "  maker: [{type: dense, units: 8, bias: false}, batch_norm, {type: reshape, shape: [2, 2, "   \
    "2]}, upsample]\n"                                                                             \
    "  judge: [dropout, flatten, {type: dense, units: 1}]\n"                                       \
    "outputs: {fake: 'maker(concat(one_hot(y), randn(2)))'}\n"                                     \
    "phases:\n"                                                                                    \
    "  - {name: judge, update: [judge], loss: 'bce(judge(x), 1) + bce(judge(fake), 0)', repeat: "  \
    "2}\n"                                                                                         \
    "  - {name: maker, update: [maker], loss: 'bce(judge(fake), 1)'}\n"                            \
    "optimizer: {type: sgd, lr: 0.05, momentum: 0.5}\ntrain: {batch_size: 4}\n"

BACKEND_TEST(a_gan_matches_the_oracle)
{
    Program program = test_program(arena,
                                   GAN "data: {augment: [flip, {type: translate, pixels: 1}, "
                                       "{type: cutout, size: 2}, {type: noise, std: 0.1}]}",
                                   FIELDS_OF(fields), 11);
    Trial trial = program_trial(arena, &program, program.train);
    trial_check(arena, &trial, test_backend(device));
}

/* The number of distinct streams, and their sum. */
static uint64_t sum_streams(const Graph *g, int *count)
{
    uint64_t sum = 0;
    *count = 0;
    for (Value value = 0; value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        sum += node->op == OP_RANDOM ? node->as.stream : 0;
        *count += node->op == OP_RANDOM;
    }
    return sum;
}

TEST(streams_differ_by_call_and_phase_and_not_by_layout)
{
    int count;
    uint64_t sum = sum_streams(test_program(arena, GAN, FIELDS_OF(fields), 8).train, &count);
    int dropouts = 2 * 2 + 1;
    int normals = 2 + 1;
    CHECK_INT(count, dropouts + 2 * normals); /* a normal number takes two uniform ones */
    Program moved = test_program(arena, "\n\nmetrics: {size: sum(x)}\n" GAN, FIELDS_OF(fields), 8);
    CHECK(sum_streams(moved.train, &count) == sum);
}
