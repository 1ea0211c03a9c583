/* The augmentations for photos, seen through the means of metrics over a training epoch. */
#include "support/programs.h"

#include <math.h>

enum { SAMPLES = 64, HEIGHT = 6, WIDTH = 10, COLOURS = 3, SIZE = HEIGHT * WIDTH * COLOURS };

static const Field fields[] = {
    {"x", 3, {HEIGHT, WIDTH, COLOURS}, .scale = 1, .white = 1},
    LABEL_FIELD("y", 2),
};

/* A pixel's channels are a tenth of its row, a tenth of its column, and its sample's label. */
static double training_mean(Arena *arena, const char *augment, const char *metric)
{
    test_context("%s under %s", metric, augment);
    Program program = test_program(
        arena,
        arena_format(arena,
                     "data: {augment: [%s]}\nmodel: [{type: dense, units: 1}]\nloss: sum(output)\n"
                     "train: {batch_size: %d}\nmetrics: {m: '%s'}\n"
                     "outputs: {row: 'x[:, :, 0]', column: 'x[:, :, 1]', label: 'x[:, :, 2]'}",
                     augment, SAMPLES, metric),
        FIELDS_OF(fields), SAMPLES);
    float *images = ARENA_ARRAY(arena, float, (size_t)SAMPLES *SIZE);
    uint8_t *labels = ARENA_ARRAY(arena, uint8_t, SAMPLES);
    for (int i = 0; i < SAMPLES * SIZE; i++) {
        int pixel = i % SIZE / COLOURS;
        labels[i / SIZE] = i / SIZE % 2;
        int tenths[] = {pixel / WIDTH, pixel % WIDTH, 10 * labels[i / SIZE]};
        images[i] = (float)tenths[i % COLOURS] / 10;
    }
    Trial trial = program_trial(arena, &program, program.train);
    trial.set.columns =
        (Column[]){{images, .row_bytes = sizeof(float) * SIZE}, {labels, .row_bytes = 1}};
    return trial_means(arena, trial)[1];
}

#define DOWN "(row[3, 5] - row[2, 5]) * 10"
#define ACROSS "(column[3, 5] - column[3, 4]) * 10"

TEST(a_resized_crop_has_the_area_and_the_aspect_asked_for)
{
    const char *crop = "{type: resized_crop, area: [0.32, 0.32], aspect: [2, 2]}";
    CHECK_CLOSE(training_mean(arena, crop, DOWN), 0.4, 1e-5);
    CHECK_CLOSE(training_mean(arena, crop, ACROSS), 0.8, 1e-5);
    CHECK_CLOSE(training_mean(arena, crop, "mean(row)"), 0.25, 0.03);
    CHECK(training_mean(arena, crop, "abs(mean(row) - 0.25)") > 0.05);
    CHECK_CLOSE(training_mean(arena, "resized_crop", "max(abs(label - y))"), 0, 1e-6);
}

TEST(a_rotation_keeps_lengths_and_the_centre)
{
    const char *turn = "{type: rotate, degrees: 90}";
    CHECK_CLOSE(training_mean(arena, turn, "(" DOWN ")^2 + (10 * (row[3, 5] - row[3, 4]))^2"), 1,
                1e-5);
    CHECK_CLOSE(training_mean(arena, turn, "mean(column[2:4, 4:6])"), 0.45, 1e-6);
    CHECK_CLOSE(training_mean(arena, turn, DOWN), 2 / M_PI, 0.1);
    CHECK(training_mean(arena, turn, "y * (1 - mean(label))") > 0.1);
}

TEST(each_part_of_colour_jitter_keeps_what_it_should)
{
#define ONLY(part) "{<<: {brightness: 0, contrast: 0, saturation: 0}, type: color_jitter, " part "}"
#define PIXEL(x) x "[3, 5, :]"
#define CHANGE "(" PIXEL("x") " - " PIXEL("original(x)") ")"
    static const char *const cases[][2] = {
        {ONLY("brightness: 0.2"), "row[3, 5] / column[3, 5] - 0.6"},
        {ONLY("contrast: 0.2"), "(row[4, 5] - row[3, 5]) - (column[3, 5] - column[3, 4])"},
        {ONLY("saturation: 0.2"),
         "(label[3, 5] > 0) * (label[3, 5] < 1) * sum(" CHANGE " * [0.299, 0.587, 0.114])"},
        {ONLY("hue: 0.02"), "(label[3, 5] > 0) * (label[3, 5] < 1) * sum(" CHANGE ")"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *kept = arena_format(arena, "abs(%s)", cases[i][1]);
        CHECK_CLOSE(training_mean(arena, cases[i][0], kept), 0, 1e-6);
        CHECK(training_mean(arena, cases[i][0], "sum(abs" CHANGE ")") > 0.01);
        CHECK_CLOSE(training_mean(arena, cases[i][0], "max(abs(x - 0.5)) > 0.5"), 0, 0);
    }
}

TEST(cutmix_gives_labels_the_share_of_its_rectangle)
{
    const char *gap = "abs(mean(label) - one_hot(y)[1])";
    const char *blended = "max(label * (1 - label)) > 0";
    CHECK_CLOSE(training_mean(arena, "cutmix", gap), 0, 1e-6);
    CHECK_CLOSE(training_mean(arena, "cutmix", blended), 0, 0);
    CHECK_CLOSE(training_mean(arena, "cutmix", "abs(mean(label) - y)"), 0.18, 0.05);
    CHECK_CLOSE(training_mean(arena, "cutmix", "abs(one_hot(original(y))[1] - y)"), 0, 0);
    CHECK_CLOSE(training_mean(arena, "cutmix, {type: mixup, alpha: 1}", gap), 0, 1e-6);
    CHECK_CLOSE(training_mean(arena, "cutmix, {type: mixup, alpha: 1}", blended), 0.5, 0.2);
}

TEST(the_original_of_a_field_has_no_noise)
{
    CHECK_CLOSE(training_mean(arena, "{type: noise, std: 0.5}", "mse(x, original(x))"), 0.25, 0.02);
}

BACKEND_TEST(photo_augmentations_agree_with_the_oracle)
{
    Program program = test_program(
        arena,
        "data: {augment: [resized_crop, {type: rotate, degrees: 20}, flip, cutmix,\n"
        "                 {type: color_jitter, hue: 0.1}]}\n"
        "model: [{type: conv, filters: 4, kernel: 3}, flatten, {type: dense, units: 2}]\n"
        "loss: cross_entropy\noptimizer: {type: sgd, lr: 0.1}\ntrain: {batch_size: 5}",
        FIELDS_OF(fields), 8);
    Trial trial = program_trial(arena, &program, program.train);
    trial_check(arena, &trial, test_backend(device));
}
