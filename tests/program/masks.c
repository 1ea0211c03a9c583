/* Targets with an element for each pixel: how they move, and which pixels count. */
#include "support/programs.h"

#include <math.h>

enum { SAMPLES = 50, SIDE = 4, PIXELS = SIDE * SIDE, CLASSES = 3 };

#define MOVES "flip, {type: translate, pixels: 2}"
#define IMAGE REAL_FIELD("x", SIDE, SIDE, 1)
#define MASK                                                                                       \
    {                                                                                              \
        "y", 2, {SIDE, SIDE}, .bytes = true, .classes.count = CLASSES, .scale = 1                  \
    }

static Program program_with(Arena *arena, Fields fields, const char *augment, const char *rest)
{
    return test_program(arena,
                        arena_format(arena,
                                     "data: {augment: [%s]}\noptimizer: {type: sgd, lr: 1e-30}\n"
                                     "model: [{type: dense, units: 1, init: zeros}]\n"
                                     "train: {batch_size: 16}\n%s",
                                     augment, rest),
                        fields, SAMPLES);
}

/* Pixel i of the image is 1 + i % 3. A label is one less, and any other field is the image at its
 * own size. */
static Trial trial_with(Arena *arena, const Program *program, const Graph *graph)
{
    Trial trial = program_trial(arena, program, graph);
    Column *columns = ARENA_ARRAY(arena, Column, program->fields.count);
    for (int k = 0; k < program->fields.count; k++) {
        const Field *field = &program->fields.items[k];
        int64_t size = field_size(field);
        void *rows = arena_alloc(arena, SAMPLES, (size_t)field_row_bytes(field));
        for (int64_t i = 0; i < SAMPLES * size; i++) {
            int64_t zoom = field->dim[0] / SIDE;
            int64_t pixel = i % size / field->dim[1] / zoom * SIDE + i % field->dim[1] / zoom;
            if (field->bytes)
                ((uint8_t *)rows)[i] = (uint8_t)(pixel % CLASSES);
            else
                ((float *)rows)[i] = (float)(1 + pixel % CLASSES);
        }
        columns[k] = (Column){.rows = rows, .row_bytes = field_row_bytes(field)};
    }
    trial.set.columns = columns;
    return trial;
}

static double training_mean(Arena *arena, Fields fields, const char *augment, const char *metric)
{
    test_context("%s under %s", metric, augment);
    Program program =
        program_with(arena, fields, augment,
                     arena_format(arena, "loss: sum(output)\nmetrics: {m: '%s'}", metric));
    return trial_means(arena, trial_with(arena, &program, program.train))[1];
}

TEST(labels_move_with_their_image_and_the_gap_counts_for_nothing)
{
    static const Field fields[] = {IMAGE, MASK};
    const char *right = "accuracy(one_hot(x - 1, 3), y)";
    CHECK_CLOSE(training_mean(arena, FIELDS_OF(fields), MOVES, right), 1, 1e-9);
    CHECK(training_mean(arena, FIELDS_OF(fields), "{type: flip, with: []}", right) < 0.9);
    CHECK_CLOSE(training_mean(arena, FIELDS_OF(fields), MOVES, "cross_entropy(x * [0, 0, 0], y)"),
                log(3), 1e-9);
    CHECK_CLOSE(training_mean(arena, FIELDS_OF(fields), MOVES, "mean(x - y)"), 1, 1e-9);
    CHECK_CLOSE(
        training_mean(arena, FIELDS_OF(fields), MOVES ", mixup", "cross_entropy(x * [0, 0, 0], y)"),
        log(3), 1e-9);
}

TEST(numbers_move_too_at_any_size)
{
    static const Field same[] = {IMAGE, REAL_FIELD("y", SIDE, SIDE),
                                 REAL_FIELD("z", SIDE, SIDE, 1)};
    CHECK_CLOSE(training_mean(arena, FIELDS_OF(same), MOVES, "mae(x + 2, y)"), 2, 1e-9);
    CHECK_CLOSE(training_mean(arena, FIELDS_OF(same), MOVES, "mean((x + 2 - z)^2)"), 4, 1e-9);
    CHECK(training_mean(arena, FIELDS_OF(same), "flip, {type: flip, field: z}", "mae(x, z)") > 0.1);

    static const Field larger[] = {IMAGE, REAL_FIELD("y", 2 * SIDE, 2 * SIDE, 1)};
    Program program = program_with(arena, FIELDS_OF(larger), MOVES,
                                   "networks: {up: [upsample]}\nloss: mae(up(output + x) + 2, y)");
    CHECK_CLOSE(trial_means(arena, trial_with(arena, &program, program.train))[0], 2, 1e-9);
}

TEST(a_target_that_cannot_follow_is_refused)
{
    static const Field coarse[] = {IMAGE, REAL_FIELD("y", SIDE / 2, SIDE / 2, 1)};
    Program program;
    Error error;
    CHECK(!try_program(arena,
                       "{data: {augment: [" MOVES "]}, model: [batch_norm], loss: sum(output)}",
                       FIELDS_OF(coarse), SAMPLES, &program, &error));
    CHECK_CONTAINS(error.message, "by a part of one of its pixels");

    static const Field same[] = {IMAGE, REAL_FIELD("y", SIDE, SIDE, 1)};
    program = program_with(arena, FIELDS_OF(same), "flip, {type: flip, field: y}", "loss: mse");
    CHECK(program.objection);
    CHECK_CONTAINS(program.objection->message, "y moves with x already");

    static const Field flat[] = {IMAGE, REAL_FIELD("y", (int64_t)SIDE * SIDE)};
    program = program_with(arena, FIELDS_OF(flat), "flip", "loss: mean(output) + mean(y)");
    CHECK(program.objection);
    CHECK_CONTAINS(program.objection->message, "is flat");
}

BACKEND_TEST(moved_masks_agree_with_the_oracle)
{
    static const Field fields[] = {IMAGE, MASK};
    Program program = test_program(arena,
                                   "data: {augment: [" MOVES "]}\n"
                                   "model: [{type: conv, filters: 3, kernel: 3, padding: same}]\n"
                                   "loss: cross_entropy\noptimizer: {type: sgd, lr: 0.1}\n"
                                   "train: {batch_size: 5}\n",
                                   FIELDS_OF(fields), 12);
    Trial trial = program_trial(arena, &program, program.train);
    trial_check(arena, &trial, test_backend(device));
}

TEST(labels_follow_crops_and_turns)
{
    static const Field fields[] = {IMAGE, MASK};
    static const Field numbers[] = {IMAGE, REAL_FIELD("y", SIDE, SIDE, 1)};
    const char *warps = "resized_crop, {type: rotate, degrees: 90}, flip";
    CHECK_CLOSE(training_mean(arena, FIELDS_OF(numbers), warps, "mse(x, y)"), 0, 1e-9);
    CHECK(training_mean(arena, FIELDS_OF(numbers), warps, "mse(x, original(y))") > 0.1);
    CHECK_CLOSE(training_mean(arena, FIELDS_OF(fields), warps, "mean(y - floor(y))"), 0, 0);
    CHECK_CLOSE(training_mean(arena, FIELDS_OF(fields), warps, "cross_entropy(x * [0, 0, 0], y)"),
                log(3), 1e-9);
    const char *gap = "mse(x - 1, y)";
    CHECK(training_mean(arena, FIELDS_OF(fields), "resized_crop", gap) <
          training_mean(arena, FIELDS_OF(fields), "{type: resized_crop, with: []}", gap) / 2);
}
