#include "model/layer.h"
#include "support/programs.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *why, *layers;
    Field x;
} cases[] = {
    {"a vector", "act_norm", REAL_FIELD("x", 3)},
    {"each pixel adds to the log-determinant", "act_norm", REAL_FIELD("x", 2, 3, 2)},
    {"reflections are undone in reverse", "householder", REAL_FIELD("x", 2, 1, 3)},
    {"uneven halves", "{type: coupling, hidden: 5}", REAL_FIELD("x", 5)},
    {"convolutions", "{type: coupling, hidden: 4, kernel: 3}", REAL_FIELD("x", 3, 2, 2)},
    {"three levels, of uneven widths", "{type: hint, hidden: 4}", REAL_FIELD("x", 11)},
    {"a 1x1 image", "{type: hint, hidden: 4, kernel: 3}", REAL_FIELD("x", 1, 1, 8)},
    {"copies are undone in reverse", "{type: conditional_hint, split: 2, hidden: 4, repeat: 2}",
     REAL_FIELD("x", 4)},
    {"lanes of five channels and one", "{type: conditional_hint, split: 5, hidden: 4}",
     REAL_FIELD("x", 2, 1, 6)},
    {"axes change places", "{type: permute, axes: [2, 0, 1]}, act_norm, transpose, coupling",
     REAL_FIELD("x", 2, 3, 1)},
    {"shapes change on the way",
     "flatten, {type: sequence, layers: [act_norm, coupling]}, {type: reshape, shape: [2, 1, 4]}, "
     "hint",
     REAL_FIELD("x", 2, 2, 2)},
};

/* By elimination with partial pivoting, which destroys the matrix. */
static double log_abs_determinant(double *a, int n)
{
    double sum = 0;
    for (int column = 0; column < n; column++) {
        int pivot = column;
        for (int row = column; row < n; row++)
            pivot = fabs(a[row * n + column]) > fabs(a[pivot * n + column]) ? row : pivot;
        for (int k = 0; k < n; k++) {
            double swapped = a[pivot * n + k];
            a[pivot * n + k] = a[column * n + k];
            a[column * n + k] = swapped;
        }
        sum += log(fabs(a[column * n + column]));
        for (int row = column + 1; row < n; row++)
            for (int k = n - 1; k >= column; k--)
                a[row * n + k] -= a[row * n + column] / a[column * n + column] * a[column * n + k];
    }
    return sum;
}

/* Row 0 is a point, and row 1 + i is that point with element i moved by `step`. */
static float *probes(Arena *arena, int n, float step)
{
    float *rows = ARENA_ARRAY(arena, float, (n + 1) * n);
    for (int row = 0; row <= n; row++)
        for (int i = 0; i < n; i++)
            rows[row * n + i] = roundf(random_uniform(3, 0, 0, (uint32_t)i) * 256) / 128 - 1 +
                                (row == i + 1 ? step : 0);
    return rows;
}

TEST(inverses_undo_and_logdets_match_the_jacobian)
{
    const float step = 0x1p-20F;
    for (int c = 0; c < COUNT_OF(cases); c++) {
        test_context("%s: %s", cases[c].layers, cases[c].why);
        int n = (int)field_size(&cases[c].x);
        const char *yaml =
            arena_format(arena,
                         "{model: [%s], outputs: {back: 'inverse(model, output)', ld: "
                         "logdet(output)}, loss: normal_nll(output) - ld, train: {batch_size: %d}}",
                         cases[c].layers, n + 1);
        Program program = test_program(arena, yaml, (Fields){&cases[c].x, 1}, n + 1);
        Trial trial = program_trial(arena, &program, program.eval);
        for (int64_t i = 0; i < program.state->floats; i++)
            trial.state[i] += random_uniform(2, 0, 0, (uint32_t)i) - 0.4F;
        const float *x = probes(arena, n, step);
        trial.set.columns = &(Column){x, .row_bytes = n * (int64_t)sizeof(float)};

        const double *back = trial_output(arena, trial, &program, "back");
        const double *z = trial_output(arena, trial, &program, "output");
        double *jacobian = ARENA_ARRAY(arena, double, n *n);
        for (int i = 0; i < n * n; i++) {
            CHECK_CLOSE(back[i], x[i], 1e-9);
            jacobian[i] = (z[n + i] - z[i % n]) / step;
        }
        CHECK_CLOSE(trial_output(arena, trial, &program, "ld")[0], log_abs_determinant(jacobian, n),
                    1e-4);
    }
}

TEST(every_invertible_layer_has_a_case)
{
    for (int i = 0; layer_kind_at(i); i++) {
        bool found = !layer_kind_at(i)->invert;
        for (int c = 0; c < COUNT_OF(cases); c++)
            found |= strstr(cases[c].layers, layer_kind_at(i)->schema.name) != NULL;
        if (!found)
            FAIL("the layer '%s' has no case", layer_kind_at(i)->schema.name);
    }
}

static const Field four_channels[] = {REAL_FIELD("x", 4)};

TEST(the_condition_lane_never_reads_x)
{
    Program program = test_program(
        arena,
        "networks: {flow: [{type: conditional_hint, split: 2, hidden: 64, repeat: 8}]}\n"
        "outputs: {gap: '(flow(x) - flow(concat(randn(2), x[2:])))^2'}\n"
        "loss: normal_nll(flow(x))",
        FIELDS_OF(four_channels), 1);
    CHECK_INT(program.parameters, 107680);
    const double *gap =
        trial_output(arena, program_trial(arena, &program, program.eval), &program, "gap");
    CHECK(gap[0] > 0 && gap[1] > 0 && gap[2] == 0 && gap[3] == 0);
}

TEST(a_flows_result_keeps_its_logdet_when_another_network_reads_it)
{
    Program program = test_program(
        arena,
        "networks: {flow: [coupling], head: [flatten, {type: dense, units: 1}]}\n"
        "outputs: {z: flow(x), before: logdet(z), after: 0 * sum(head(z)) + logdet(z)}\n"
        "loss: normal_nll(z) - after",
        FIELDS_OF(four_channels), 1);
    Trial trial = program_trial(arena, &program, program.eval);
    double before = *trial_output(arena, trial, &program, "before");
    CHECK(before < 0);
    CHECK_CLOSE(*trial_output(arena, trial, &program, "after"), before, 1e-9);
}

TEST(act_norm_starts_from_the_first_batch_only_once)
{
    enum { ROWS = 8 };
    Program program = test_program(arena,
                                   "{model: [act_norm, coupling, act_norm], loss: "
                                   "normal_nll(output), train: {batch_size: 8, ema: 0.9}}",
                                   FIELDS_OF(four_channels), 2 * ROWS);
    Trial trial = program_trial(arena, &program, program.init);
    trial.count = 1;
    trial_advance(arena, &trial);
    const double *z = trial_output(arena, trial, &program, "output");
    for (int channel = 0; channel < 4; channel++) {
        double sum = 0;
        double squares = 0;
        for (int row = 0; row < ROWS; row++) {
            sum += z[row * 4 + channel];
            squares += z[row * 4 + channel] * z[row * 4 + channel];
        }
        CHECK_CLOSE(sum / ROWS, 0, 1e-5);
        CHECK_CLOSE(squares / ROWS, 1, 1e-5);
    }

    float scale = *trial_tensor(&trial, "act_norm2.weight");
    CHECK(*trial_tensor(&trial, "optimizer.weights.act_norm2.weight") == scale);
    trial.first = 1;
    trial_advance(arena, &trial);
    CHECK(*trial_tensor(&trial, "act_norm2.weight") == scale);
}
