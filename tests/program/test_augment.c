/* Test-time augmentation, against views that are worked out here pixel by pixel. */
#include "base/numbers.h"
#include "support/programs.h"

#include <math.h>

enum { HEIGHT = 3, WIDTH = 4, PIXELS = HEIGHT * WIDTH };

static const Field fields[] = {REAL_FIELD("x", HEIGHT, WIDTH, 1), LABEL_FIELD("y", 2)};

static Program viewed(Arena *arena, const char *layers, const char *rest)
{
    return test_program(
        arena,
        arena_format(arena, "{test_augment: [flip, translate], model: [%s], %s}", layers, rest),
        FIELDS_OF(fields), 1);
}

static int reflected(int at, int extent)
{
    return at < 0 ? -at : at < extent ? at : 2 * extent - 2 - at;
}

static double pixel_of_view(const float *image, int pixel, bool mirrored, int shift)
{
    int column = mirrored ? WIDTH - 1 - pixel % WIDTH : pixel % WIDTH;
    return image[reflected(pixel / WIDTH + shift, HEIGHT) * WIDTH +
                 reflected(column + shift, WIDTH)];
}

/* Of a dense layer on the squares of the pixels. */
static double mean_logit(const Trial *trial, int unit)
{
    const float *image = trial->set.columns[0].rows;
    const float *weights = trial_tensor(trial, "head.weight") + unit * PIXELS;
    double sum = 0;
    for (int view = 0; view < 6; view++)
        for (int i = 0; i < PIXELS; i++)
            sum += (view / 2 == 1 ? 0.25 : 0.125) * weights[i] *
                   pow(pixel_of_view(image, i, view % 2, view / 2 - 1), 2);
    return sum;
}

#define SQUARES "{type: expr, value: input^2}, flatten, {type: dense, units: 2, name: head}"

TEST(scores_are_averaged_as_logits_in_predict_and_in_eval)
{
    static const char *const endings[] = {SQUARES, SQUARES ", softmax",
                                          SQUARES
                                          ", {type: reshape, shape: [1, 2]}, log_softmax, flatten"};
    for (int i = 0; i < COUNT_OF(endings); i++) {
        test_context("%s", endings[i]);
        Program program = viewed(arena, endings[i], "loss: cross_entropy");
        Trial trial = program_trial(arena, &program, program.eval);
        double logits[] = {mean_logit(&trial, 0), mean_logit(&trial, 1)};
        double total = log(exp(logits[0]) + exp(logits[1]));
        double wanted[] = {logits[1], exp(logits[1] - total), logits[1] - total};
        CHECK_CLOSE(trial_output(arena, trial, &program, "output")[1], wanted[i], 1e-6);
        CHECK_CLOSE(trial_output(arena, trial, &program, "head")[0], logits[0], 1e-6);
        int label = *(const uint8_t *)trial.set.columns[1].rows;
        CHECK_CLOSE(*trial_means(arena, trial), total - logits[label], 1e-6);
    }
}

TEST(training_sees_only_the_image_itself)
{
    Program with = viewed(arena, SQUARES, "loss: cross_entropy");
    Program without =
        test_program(arena, "{model: [" SQUARES "], loss: cross_entropy}", FIELDS_OF(fields), 1);
    CHECK(*trial_means(arena, program_trial(arena, &with, with.train)) ==
          *trial_means(arena, program_trial(arena, &without, without.train)));
}

/* A model that treats each pixel by itself must come out the same, even at the edges. */
BACKEND_TEST(a_result_for_each_pixel_is_moved_back)
{
    Program program =
        viewed(arena, "{type: conv, filters: 1, kernel: 1, init: identity}, upsample, sigmoid",
               "loss: sum(output)");
    Trial trial = program_trial(arena, &program, test_prediction(&program, "output").graph);
    const float *image = trial.set.columns[0].rows;
    const float *found = trial_run(arena, &trial, test_backend(device)).outputs[0];
    for (int i = 0; i < 4 * PIXELS; i++) {
        double source = image[i / (4 * WIDTH) * WIDTH + i % (2 * WIDTH) / 2];
        CHECK_CLOSE(found[i], 1 / (1 + exp(-source)), 1e-5);
    }
}

TEST(views_that_cannot_be_made_are_refused)
{
    static const Field square[] = {REAL_FIELD("x", 4, 4, 1)};
    static const struct {
        const char *yaml, *message;
    } cases[] = {
        {"test_augment: [flip, flip], model: [{type: dense, units: 1}]", "flip is listed twice"},
        {"test_augment: {type: translate, pixels: 4}, model: [{type: dense, units: 1}]",
         "too few pixels to reflect"},
        {"test_augment: translate, model: [{type: dense, units: 1}, max_pool]", "use flip alone"},
        {"test_augment: flip, networks: {f: [{type: dense, units: 1}]}, outputs: {output: f(x)}",
         "needs both"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Program program;
        Error error;
        const char *yaml = arena_format(arena, "{%s, loss: sum(output)}", cases[i].yaml);
        CHECK(!try_program(arena, yaml, FIELDS_OF(square), 1, &program, &error));
        CHECK_CONTAINS(error.message, cases[i].message);
    }
}
