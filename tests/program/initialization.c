/* The initial weights that are not simply drawn: identity and whitening. */
#include "base/numbers.h"
#include "program/whitening.h"
#include "support/programs.h"

#include <math.h>

enum { SIDE = 6, CHANNELS = 2, SAMPLES = 30 };

static const Field fields[] = {REAL_FIELD("x", SIDE, SIDE, CHANNELS)};

static const char *config_of(Arena *arena, const char *layer)
{
    return arena_format(arena, "{model: [{name: it, %s}], loss: sum(output)}", layer);
}

TEST(identity_copies_the_inputs_to_the_first_outputs)
{
    static const struct {
        const char *layer;
        int outputs, second; /* where the second input goes */
    } cases[] = {
        {"type: conv, filters: 3, kernel: 3, padding: same", 3, 1},
        {"type: conv, filters: 2, kernel: [2, 5], padding: same", 2, 1},
        {"type: conv, filters: 6, kernel: 3, padding: same, groups: 2", 6, 3},
        {"type: dense, units: 4", 4, 1},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].layer);
        const char *layer = arena_format(arena, "%s, init: identity", cases[i].layer);
        Program program = test_program(arena, config_of(arena, layer), FIELDS_OF(fields), 1);
        Trial trial = program_trial(arena, &program, program.eval);
        const float *x = trial.set.columns[0].rows;
        const double *y = trial_output(arena, trial, &program, "output");
        for (int pixel = 0; pixel < SIDE * SIDE; pixel++, x += CHANNELS, y += cases[i].outputs) {
            CHECK(y[0] == x[0] && y[cases[i].second] == x[1]);
            CHECK(cases[i].outputs == 2 || y[2] != 0);
        }
    }
}

TEST(a_causal_identity_does_not_delay)
{
    static const Field steps[] = {REAL_FIELD("x", SIDE, CHANNELS)};
    const char *layer = "type: conv1d, filters: 2, kernel: 3, padding: causal, init: identity";
    Program program = test_program(arena, config_of(arena, layer), FIELDS_OF(steps), 1);
    Trial trial = program_trial(arena, &program, program.eval);
    const float *x = trial.set.columns[0].rows;
    const double *y = trial_output(arena, trial, &program, "output");
    for (int i = 0; i < SIDE * CHANNELS; i++)
        CHECK(y[i] == x[i]);
}

static void check_white(const double *y, int64_t places, int64_t filters, int64_t values)
{
    for (int64_t a = 0; a < filters; a++) {
        for (int64_t b = 0; b < filters; b++) {
            double moment = 0;
            for (int64_t i = 0; i < places; i++)
                moment += y[i * filters + a] * y[i * filters + b] / (double)places;
            CHECK_CLOSE(moment, a == b ? 1 : a % values == b % values ? -1 : 0, 0.02);
        }
    }
}

BACKEND_TEST(whitening_leaves_uncorrelated_channels_and_their_negatives)
{
    static const char *const windows[] = {
        "filters: 16, kernel: 2",
        "filters: 5, kernel: [3, 2], stride: 2, padding: same",
        "filters: 11, kernel: 2, dilation: [1, 3], padding: 1",
    };
    for (int i = 0; i < COUNT_OF(windows); i++) {
        test_context("%s", windows[i]);
        const char *layer = arena_format(arena, "type: conv, init: whiten, %s", windows[i]);
        Program program = test_program(arena, config_of(arena, layer), FIELDS_OF(fields), SAMPLES);
        Trial trial = program_trial(arena, &program, program.init);
        float *x = (float *)trial.set.columns[0].rows;
        for (int k = 1; k < SAMPLES * SIDE * SIDE * CHANNELS; k++)
            x[k] = 40 * x[k] + 0.7F * x[k - 1] + 3;
        CHECK_INT(whitening_count(&program), 1);
        CHECK(whitening_is_due(&program, 0, trial.state));
        whitening_finish(&program, 0, trial_run(arena, &trial, test_backend(device)).state,
                         trial.state);
        CHECK(!whitening_is_due(&program, 0, trial.state));

        Shape shape = test_prediction(&program, "output").shape;
        Shape filter = program.state->slots.items[state_find(program.state, "it.weight")].shape;
        check_white(trial_output(arena, trial, &program, "output"),
                    SAMPLES * shape_span(shape, 0, 2), shape.dim[2], shape_span(filter, 1, 3));
    }
}

TEST(what_cannot_be_whitened_is_refused)
{
    static const struct {
        const char *layer, *message;
    } cases[] = {
        {"type: conv, filters: 17, kernel: 2", "at most 16 whitening filters"},
        {"type: conv, filters: 2, kernel: 2, groups: 2", "with groups"},
        {"type: conv, filters: 2, kernel: 17, padding: same", "at most 512"},
        {"type: dense, units: 2", "only a conv"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Program program;
        Error error;
        const char *layer = arena_format(arena, "%s, init: whiten", cases[i].layer);
        CHECK(!try_program(arena, config_of(arena, layer), FIELDS_OF(fields), 1, &program, &error));
        CHECK_CONTAINS(error.message, cases[i].message);
    }
}
