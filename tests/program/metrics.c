/* A metric's direction and its units. */
#include "support/programs.h"

#include <string.h>

static const float mean[] = {500, -20};
static const float deviation[] = {100, 4};

static const Field fields[] = {
    REAL_FIELD("x", 2),
    {"y", 1, {2}, .scale = 0.5, .statistic_count = 2, .mean = mean, .std = deviation},
    LABEL_FIELD("kind", 2),
};

static const char *config_with(Arena *arena, const char *loss, const char *metric, const char *more)
{
    return arena_format(arena,
                        "model: [{type: dense, units: 2, name: other}, {type: dense, units: 2, "
                        "from: x, init: zeros}]\nvars: {w: [1, 2]}\n"
                        "outputs: {hit: 'accuracy(other, kind)', f1: 'mae(output, y)'}\n"
                        "loss: '%s'\nmetrics: {m: '%s'}\n%s",
                        loss, metric, more);
}

TEST(the_direction_follows_from_the_expression)
{
    static const struct {
        const char *metric, *way;
    } cases[] = {
        {"100 * hit", "max"},
        {"1 - hit", "min"},
        {"-2 * top_k(other, kind, 1) / 3", "min"},
        {"1 - mse / 7", "max"},
        {"1 - mse / mean((y - 3)^2)", "max"},
        {"-10 * log(mse) / log(10)", "max"},
        {"10 * log(1 / mse)", "max"},
        {"2^cross_entropy(other, kind)", "min"},
        {"mean(abs(output - y) / abs(y))", "min"},
        {"max(abs((y - output) / y))", "min"},
        {"sqrt(sum(w * (output - y)^2))", "min"},
        {"argmax(other) == kind", "max"},
        {"(other[0] > 0) != kind", "min"},
        {"mean(abs(output - y) <= 5)", "max"},
        {"where(mae > 5, 3, 1)", "min"},
        {"hit - mae", "max"},
        {"kl_normal(other, output)", "min"},
        {"sum(other^2) + mse", "min"}, /* it is the loss */
        {"r2", "max"},
        {"rmse", "min"},
        {"f1", "min"}, /* the output of that name */
        {"hit + mae", NULL},
        {"mean(output - y)", NULL},
        {"mean(abs(output))", NULL},
        {"mae * x[0]", NULL},
        {"sin(mae)", NULL},
        {"1 / (mae - 1)", NULL},
        {"sum(x)", NULL},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].metric);
        const char *loss = strstr(cases[i].metric, "other^2") ? "sum(other^2)" : "mse";
        Program program = test_program(arena, config_with(arena, loss, cases[i].metric, ""),
                                       FIELDS_OF(fields), 4);
        CHECK_STRING(program.monitor.name, cases[i].way ? "m" : "loss");
        CHECK_STRING(program.monitor.maximize ? "max" : "min", cases[i].way ? cases[i].way : "min");
    }
}

TEST(a_monitor_of_unknown_direction_needs_a_mode)
{
    Program program;
    Error error;
    CHECK(!try_program(arena, config_with(arena, "mse", "sum(output)", "monitor: m"),
                       FIELDS_OF(fields), 4, &program, &error));
    CHECK_CONTAINS(error.message, "monitor.mode=max");
    program = test_program(arena, config_with(arena, "mse", "sum(output)", "monitor: {mode: max}"),
                           FIELDS_OF(fields), 4);
    CHECK(program.monitor.maximize && strcmp(program.monitor.name, "m") == 0);
}

/* y is (1400, -16), which the network sees as (2, 3). The output is (1, 1), or (1200, -32). */
TEST(metrics_are_in_the_targets_own_units)
{
    static const struct {
        const char *loss, *metric;
        double wanted;
    } cases[] = {
        {"mse", "mae", (200 + 16) / 2.0},
        {"mse", "mse", (200 * 200 + 16 * 16) / 2.0},
        {"mse", "huber(output, y, 20)", (20 * (200 - 10) + 16 * 16 / 2.0) / 2},
        {"mse", "mae(output[1], y[1])", 16},
        {"mse", "mean(abs(output - y) / abs(y))", (200 / 1400.0 + 1) / 2},
        {"mse", "mae(relu(output), y)", (200 + 16) / 2.0},
        {"mse", "mae(min(output, 1000), y)", (400 + 16) / 2.0},
        {"mse", "output[0]", 1200},
        {"mse", "output[0] / y[0]", 1200 / 1400.0},
        {"sum((output - y)^2)", "max(y - output)", 200},
        {"sum((y - output)^2)", "output[0]", 1200},
        {"mse", "mae(x[0], y[0])", 1400},
        {"mse(output[0], y[0])", "mean(output[0])", 1200},
        {"mse", "mae + 0 * sum(other)", 1.5}, /* the units of `other` are unknown */
    };
    static const float x[] = {0, 0};
    static const float y[] = {1400, -16};
    static const uint8_t kind[] = {0};
    static const Column columns[] = {
        {x, .row_bytes = sizeof x}, {y, .row_bytes = sizeof y}, {kind, .row_bytes = sizeof kind}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].metric);
        Program program = test_program(
            arena, config_with(arena, cases[i].loss, cases[i].metric, ""), FIELDS_OF(fields), 1);
        Trial trial = program_trial(arena, &program, program.eval);
        trial.set.columns = columns;
        float *bias = trial_tensor(&trial, "dense2.bias");
        bias[0] = bias[1] = 1;
        const double *means = trial_means(arena, trial);
        CHECK_CLOSE(means[1], cases[i].wanted, 1e-6);
        if (strcmp(cases[i].loss, "mse") == 0)
            CHECK_CLOSE(means[0], (1 + 2 * 2) / 2.0, 1e-6);
    }
}
