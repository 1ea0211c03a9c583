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
    trial.set.columns = &(Column){rows, sizeof(float) * PIXELS};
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
    trial.set.columns = &(Column){row, sizeof row};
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
