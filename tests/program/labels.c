/* Class weights, void labels and the embeddings of a table's columns. */
#include "support/programs.h"

#include <math.h>

enum { SAMPLES = 4 };

static const char *const names[] = {"cat", "dog", "eel"};
static const uint8_t kinds[SAMPLES] = {0, 0, 0, 1};
static const float zeros[SAMPLES * 4] = {0};

/* The evaluation of a config on x = 0 and those labels, in batches of 3 and 1. */
static const double *scores(Arena *arena, Field x, Field y, const void *labels, const char *yaml)
{
    test_context("%s", yaml);
    Field *fields = arena_copy(arena, (Field[]){x, y}, sizeof(Field[2]));
    Program program = test_program(
        arena,
        arena_format(arena, "model: [{type: parameter, init: 0}]\ntrain: {batch_size: 3}\n%s",
                     yaml),
        (Fields){fields, 2}, SAMPLES);
    CHECK(!program.objection);
    Trial trial = program_trial(arena, &program, program.eval);
    trial.set.columns = (Column[]){{.rows = zeros, .row_bytes = field_row_bytes(&x)},
                                   {.rows = labels, .row_bytes = field_row_bytes(&y)}};
    return trial_means(arena, trial);
}

static Field animals(int classes)
{
    static const double counts[] = {3, 1, 0};
    return (Field){"y", .bytes = true, .classes = {classes, .names = names}, .class_counts = counts,
                   .scale = 1};
}

/* The scores give cats a chance of 1/2, and dogs one of 1/4. */
TEST(classes_weigh_in_the_loss_and_not_in_metrics)
{
    static const struct {
        const char *weights;
        double cat, dog;
    } cases[] = {{"[2, 5, 9]", 2, 5}, {"{dog: 2^2}", 1, 4}, {"balanced", 4 / 6.0, 4 / 2.0}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const double *means = scores(
            arena, (Field)REAL_FIELD("x", 3), animals(3), kinds,
            arena_format(arena,
                         "outputs: {s: 'output + log([2, 1, 1])'}\nloss: cross_entropy(s, y)\n"
                         "metrics: ['cross_entropy(s, y)']\nclass_weights: %s",
                         cases[i].weights));
        CHECK_CLOSE(means[0], (3 * cases[i].cat * log(2) + cases[i].dog * log(4)) / 4, 1e-6);
        CHECK_CLOSE(means[1], (3 * log(2) + log(4)) / 4, 1e-6);
    }
}

/* The score gives a 1 a chance of 3/4. */
TEST(bce_weighs_two_classes_or_each_of_several_labels)
{
    const char *loss = "loss: bce(output + log(3), y)\nclass_weights: ";
    const double *means = scores(arena, (Field)REAL_FIELD("x", 1), animals(2), kinds,
                                 arena_format(arena, "%s[2, 5]", loss));
    CHECK_CLOSE(means[0], (3 * 2 * log(4) + 5 * log(4 / 3.0)) / 4, 1e-6);

    static const float tags[SAMPLES * 2] = {1, 1, 0, 1, 0, 0, 0, 0};
    Field y = REAL_FIELD("y", 2);
    y.class_counts = (const double[]){1, 2, SAMPLES};
    means =
        scores(arena, (Field)REAL_FIELD("x", 2), y, tags, arena_format(arena, "%s[7, 2]", loss));
    CHECK_CLOSE(means[0], (5 * log(4) + (7 + 2 * 2) * log(4 / 3.0)) / 8, 1e-6);
    means =
        scores(arena, (Field)REAL_FIELD("x", 2), y, tags, arena_format(arena, "%sbalanced", loss));
    CHECK_CLOSE(means[0], (log(4) + log(4 / 3.0)) / 2, 1e-6);
}

TEST(class_weights_that_do_not_fit_are_refused)
{
    static const struct {
        const char *yaml, *message;
    } cases[] = {
        {"loss: cross_entropy\nclass_weights: [1, 2]", "lists 2 weights, but y has 3 classes"},
        {"loss: cross_entropy\nclass_weights: {dgo: 2}", "no class 'dgo'; it has cat, dog, eel"},
        {"loss: cross_entropy\nclass_weights: {dog: -1}", "at least 0"},
        {"loss: cross_entropy\nclass_weights: auto", "must be 'balanced'"},
        {"loss: mse(output, one_hot(y))\nclass_weights: balanced", "would do nothing"},
    };
    const Field fields[] = {REAL_FIELD("x", 3), animals(3)};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].yaml);
        Program program;
        Error error;
        const char *yaml = arena_format(arena, "model: [layer_norm]\n%s", cases[i].yaml);
        if (try_program(arena, yaml, FIELDS_OF(fields), SAMPLES, &program, &error)) {
            CHECK(program.objection);
            error = *program.objection;
        }
        CHECK_CONTAINS(error.message, cases[i].message);
    }
}

TEST(one_hot_masks_are_named_where_they_do_not_fit)
{
    static const struct {
        const char *yaml, *message;
    } cases[] = {
        {"model: [{type: dense, units: classes}]", "give the last layer 3 units or filters"},
        {"model: [{type: dense, units: 3}]\nclass_weights: [1, 2]", "one-hot; save its argmax"},
    };
    const Field fields[] = {REAL_FIELD("x", 2, 2, 1),
                            {"y", 3, {2, 2, 3}, .bytes = true, .classes.count = 2, .scale = 1}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Program program;
        Error error;
        const char *yaml = arena_format(arena, "loss: cross_entropy\n%s", cases[i].yaml);
        CHECK(!try_program(arena, yaml, FIELDS_OF(fields), SAMPLES, &program, &error));
        CHECK_CONTAINS(error.message, cases[i].message);
    }
}

/* Of five pixels that count, in samples and batches of unlike shares, three are of class 0. */
TEST(a_split_is_scored_over_all_the_pixels_that_count)
{
    static const uint8_t masks[SAMPLES * 2] = {0, 1, 255, 255, 0, 255, 1, 0};
    Field y = {"y", 2, {1, 2}, .bytes = true, .classes.count = 2, .has_void = true, .scale = 1};
    const double *means =
        scores(arena, (Field)REAL_FIELD("x", 1, 2, 2), y, masks,
               "outputs: {s: 'output + log([3, 1])'}\n"
               "loss: {mask: 'cross_entropy(s, y)', both: 'bce(s[1:], y) + 7'}\n"
               "metrics: {a: '100 * accuracy(s, y)', b: '1 - top_k(s, y, 1)', c: mean(y)}");
    CHECK_CLOSE(means[1], (3 * log(4 / 3.0) + 2 * log(4)) / 5, 1e-6);
    CHECK_CLOSE(means[2], log(2) + 7, 1e-6);
    CHECK_CLOSE(means[3], 60, 1e-6);
    CHECK_CLOSE(means[4], 0.4, 1e-6);
    CHECK_CLOSE(means[5], 0.4, 1e-6);
}

static const FieldColumn columns[] = {
    {"size", .first = 0, .width = 1},
    {"town", .first = 1, .width = 1, .embedding = 2, .words.count = 3},
    {"age", .first = 2, .width = 1},
};
static const Field table[] = {{"x", 1, {3}, .scale = 2, .columns = columns, .column_count = 3}};

TEST(a_column_of_many_categories_becomes_a_learned_vector)
{
    Program program = test_program(arena, "{model: [relu], outputs: {seen: x}, loss: sum(x)}",
                                   FIELDS_OF(table), 1);
    CHECK_INT(program.trainable, 4 * 2);
    Trial trial = program_trial(arena, &program, program.eval);
    static const float row[] = {5, 3, 7};
    trial.set.columns = &(Column){.rows = row, .row_bytes = sizeof row};
    const float *vectors = trial_tensor(&trial, "x.embedding1.weight");
    const double *seen = trial_output(arena, trial, &program, "seen");
    CHECK(seen[0] == 10 && seen[1] == vectors[6] && seen[2] == vectors[7] && seen[3] == 14);

    program =
        test_program(arena, "{model: [layer_norm], loss: 'mse(output, x)'}", FIELDS_OF(table), 1);
    CHECK(program.objection);
    CHECK_CONTAINS(program.objection->message, "is a learned vector");
}

BACKEND_TEST(embedded_columns_agree_with_the_oracle)
{
    Program program =
        test_program(arena,
                     "{data: {augment: [mixup]}, model: [{type: dense, units: 2}], "
                     "loss: 'mse(output, 1)', optimizer: sgd, train: {batch_size: 3}}",
                     FIELDS_OF(table), SAMPLES);
    Trial trial = program_trial(arena, &program, program.train);
    for (int i = 0; i < SAMPLES; i++)
        ((float *)trial.set.columns[0].rows)[3 * i + 1] = (float)(i % 3);
    trial_check(arena, &trial, test_backend(device));
}
