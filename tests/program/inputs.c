#include "support/programs.h"

#include <math.h>

enum { SAMPLES = 400, HEIGHT = 3, WIDTH = 4, PIXELS = HEIGHT * WIDTH };

/* What the train graph makes of an image whose pixels are 1 to 12, for each of many samples. */
static const double *augmented(Arena *arena, const char *list)
{
    static const Field fields[] = {REAL_FIELD("x", HEIGHT, WIDTH, 1)};
    const char *yaml =
        arena_format(arena,
                     "{data: {augment: [%s]}, model: [{type: dense, units: 1}], loss: sum(output), "
                     "outputs: {seen: x}, train: {batch_size: %d}}",
                     list, SAMPLES);
    Program program = test_program(arena, yaml, FIELDS_OF(fields), SAMPLES);
    float *rows = ARENA_ARRAY(arena, float, SAMPLES *PIXELS);
    for (int i = 0; i < SAMPLES * PIXELS; i++)
        rows[i] = (float)(i % PIXELS + 1);
    Trial trial = program_trial(arena, &program, program.train);
    trial.set.columns = &(Column){rows, .row_bytes = sizeof(float) * PIXELS};
    const double *predicted = trial_output(arena, trial, &program, "seen");
    for (int i = 0; i < SAMPLES * PIXELS; i++)
        CHECK(predicted[i] == rows[i]);

    Oracle oracle = trial_advance(arena, &trial);
    for (Value value = 0; value < program.train->nodes.count; value++) {
        const Node *node = graph_node(program.train, value);
        if (node->op == OP_MATMUL)
            return oracle.values[node->in[0]];
    }
    FAIL("the graph has no product");
}

/* Whether an image is the original, mirrored or not, and then taken from (row + dy, column + dx).
 */
static bool is_moved(const double *image, bool mirrored, int dy, int dx)
{
    for (int i = 0; i < PIXELS; i++) {
        int row = i / WIDTH + dy;
        int column = i % WIDTH + dx;
        bool inside = row >= 0 && row < HEIGHT && column >= 0 && column < WIDTH;
        if (image[i] != (inside ? row * WIDTH + (mirrored ? WIDTH - 1 - column : column) + 1 : 0))
            return false;
    }
    return true;
}

TEST(flip_and_translate_make_every_move_and_no_other)
{
    const double *images = augmented(arena, "flip, {type: translate, pixels: 1}");
    int total = 0;
    for (int move = 0; move < 2 * 3 * 3; move++) {
        int count = 0;
        for (int i = 0; i < SAMPLES; i++)
            count += is_moved(images + i * PIXELS, move / 9, move / 3 % 3 - 1, move % 3 - 1);
        CHECK(count > 5);
        total += count;
    }
    CHECK_INT(total, SAMPLES);
}

TEST(a_shift_with_reflected_edges_folds_back_without_repeating_the_last_pixel)
{
    static const int rows[] = {1, 0, 1, 2, 1};
    static const int columns[] = {2, 1, 0, 1, 2, 3, 2, 1};
    const double *images = augmented(arena, "{type: translate, pixels: [1, 2], edges: reflect}");
    int total = 0;
    for (int move = 0; move < 3 * 5; move++) {
        int count = 0;
        for (int sample = 0; sample < SAMPLES; sample++) {
            bool same = true;
            for (int i = 0; i < PIXELS; i++) {
                int source = rows[i / WIDTH + move / 5] * WIDTH + columns[i % WIDTH + move % 5];
                same &= images[sample * PIXELS + i] == source + 1;
            }
            count += same;
        }
        CHECK(count > 3);
        total += count;
    }
    CHECK_INT(total, SAMPLES);
}

TEST(cutout_zeroes_a_rectangle_that_edges_may_clip)
{
    const double *images = augmented(arena, "{type: cutout, size: [1, 3]}");
    int sizes[PIXELS + 1] = {0};
    for (int i = 0; i < SAMPLES; i++) {
        int zeros = 0;
        for (int k = 0; k < PIXELS; k++) {
            zeros += images[i * PIXELS + k] == 0;
            CHECK(images[i * PIXELS + k] == 0 || images[i * PIXELS + k] == k + 1);
        }
        sizes[zeros]++;
    }
    CHECK(sizes[2] > SAMPLES / 3 && sizes[3] > SAMPLES / 3 && sizes[2] + sizes[3] == SAMPLES);
}

TEST(noise_has_its_deviation)
{
    const double *images = augmented(arena, "{type: noise, std: 0.5}");
    double squares = 0;
    for (int i = 0; i < SAMPLES * PIXELS; i++)
        squares += pow(images[i] - (i % PIXELS + 1), 2);
    CHECK_CLOSE(sqrt(squares / (SAMPLES * PIXELS)), 0.5, 0.02);
}

TEST(fields_are_scaled_in_the_graph)
{
    static const float mean[] = {0.5F, 1};
    static const float std[] = {2, 4};
    static const uint8_t row[] = {10, 20, 30, 40};
    static const Field fields[] = {{"x",
                                    2,
                                    {2, 2},
                                    .bytes = true,
                                    .scale = 0.1,
                                    .statistic_count = 2,
                                    .mean = mean,
                                    .std = std}};
    Program program = test_program(
        arena, "{model: [{type: dense, units: 1}], loss: sum(output), outputs: {seen: x}}",
        FIELDS_OF(fields), 1);
    Trial trial = program_trial(arena, &program, program.eval);
    trial.set.columns = &(Column){row, .row_bytes = sizeof row};
    const double *seen = trial_output(arena, trial, &program, "seen");
    for (int i = 0; i < 4; i++)
        CHECK_CLOSE(seen[i], field_normalize(&fields[0], i, row[i]), 1e-7);
}

TEST(generated_fields_are_fresh_and_may_use_earlier_ones)
{
    Program program = test_program(arena,
                                   "{data: {generate: {x: randn(2), y: 3 * sum(x)}}, model: "
                                   "[{type: dense, units: 1}], loss: mse,"
                                   " metrics: {gap: y - 3 * sum(x), size: sum(x)}}",
                                   (Fields){0}, 0);
    CHECK(program.generated && program.fields.count == 2 && program.fields.items[0].dim[0] == 2);
    double sizes[3];
    for (int i = 0; i < 3; i++) {
        Trial trial = program_trial(arena, &program, i < 2 ? program.train : program.eval);
        trial.first = i == 1;
        trial.count = 1;
        Oracle oracle = trial_advance(arena, &trial);
        CHECK_CLOSE(oracle.values[trial.graph->meters.items[1].value][0], 0, 1e-12);
        sizes[i] = oracle.values[trial.graph->meters.items[2].value][0];
    }
    CHECK(sizes[0] != sizes[1] && sizes[0] != sizes[2]);
    CHECK(test_prediction(&program, NULL).reads[0]);
}

enum { MIXED = 2000 };

/* Sample i is the number i, with the label i % 3, in one batch that is not full. */
static const double *mixed(Arena *arena, double alpha, const char *value)
{
    static const Field fields[] = {REAL_FIELD("x", 1), LABEL_FIELD("y", 3)};
    Program program =
        test_program(arena,
                     arena_format(arena,
                                  "data: {augment: [{type: mixup, alpha: %g}]}\n"
                                  "model: [{type: dense, units: 3}]\nloss: cross_entropy\n"
                                  "metrics: {probe: '%s'}\n"
                                  "train: {epochs: 1, batch_size: %d, shuffle: false}\n",
                                  alpha, value, MIXED + 1),
                     FIELDS_OF(fields), MIXED);
    const Graph *g = program.train;
    Trial trial = program_trial(arena, &program, g);
    for (int i = 0; i < MIXED; i++) {
        ((float *)trial.set.columns[0].rows)[i] = (float)i;
        ((uint8_t *)trial.set.columns[1].rows)[i] = (uint8_t)(i % 3);
    }
    return trial_advance(arena, &trial).values[graph_node(g, g->meters.items[1].value)->in[0]];
}

static double partners_share(const double *x, int i)
{
    return (x[i] - i) / (MIXED - 1 - 2 * i);
}

TEST(mixup_draws_from_the_beta_distribution)
{
    static const double alphas[] = {0.001, 0.2, 1, 8};
    for (int k = 0; k < COUNT_OF(alphas); k++) {
        test_context("alpha %g", alphas[k]);
        const double *x = mixed(arena, alphas[k], "x");
        double variance = 0;
        for (int i = 0; i < MIXED; i++) {
            double share = partners_share(x, i);
            CHECK(share > -1e-3 && share < 0.501);
            variance += pow(share - 0.5, 2) / MIXED;
        }
        CHECK_CLOSE(variance * 4 * (2 * alphas[k] + 1), 1, 0.08);
    }
}

TEST(mixup_gives_labels_the_shares_of_the_inputs)
{
    const double *x = mixed(arena, 1, "x");
    const double *first = mixed(arena, 1, "one_hot(y)[0]");
    const double *loss = mixed(arena, 1, "cross_entropy(log([0.5, 0.25, 0.25]), y)");
    const double *hit = mixed(arena, 1, "accuracy([1, 0, 0], y)");
    for (int i = 0; i < MIXED; i++) {
        double share = partners_share(x, i);
        double wanted = (1 - share) * (i % 3 == 0) + share * ((MIXED - 1 - i) % 3 == 0);
        CHECK_CLOSE(first[i], wanted, 1e-3);
        CHECK_CLOSE(loss[i], log(2) * (2 - wanted), 1e-3);
        CHECK(hit[i] == (i % 3 == 0));
    }
}

BACKEND_TEST(mixup_agrees_with_the_oracle)
{
    static const Field fields[] = {REAL_FIELD("x", 6, 6, 2), LABEL_FIELD("y", 3)};
    Program program = test_program(
        arena,
        "data: {augment: [flip, {type: mixup, alpha: 1}, {type: cutout, size: 2}]}\n"
        "model: [{type: conv, filters: 4, kernel: 3}, flatten, {type: dense, units: 3}]\n"
        "loss: cross_entropy(output, y, 0.1)\noptimizer: {type: sgd, lr: 0.1}\n"
        "train: {epochs: 1, batch_size: 5}\n",
        FIELDS_OF(fields), 12);
    Trial trial = program_trial(arena, &program, program.train);
    trial_check(arena, &trial, test_backend(device));
}
