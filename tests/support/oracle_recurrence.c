/* Written from PyTorch's formulas, apart from ir/cell.h. */
#include "support/oracle_recurrence.h"

#include <math.h>

typedef struct {
    Recurrence r;
    int64_t units, lines;
    int length;
    const double *w;
    double *results[3]; /* all but the wanted one are scratch */
    double *hidden, *memory, *products;
} Walk;

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static void advance_unit(const Walk *k, const double *x, double *tape, int64_t j)
{
    const int64_t n = k->units;
    const double *p = k->products;
    double first = tape[j] = sigmoid(x[j] + p[j]);
    double second = tape[n + j] = sigmoid(x[n + j] + p[n + j]);
    if (k->r.gates == GRU_GATES) {
        double fresh = tape[2 * n + j] = tanh(x[2 * n + j] + first * p[2 * n + j]);
        tape[3 * n + j] = p[2 * n + j];
        tape[4 * n + j] = k->hidden[j];
        k->hidden[j] = (1 - second) * fresh + second * k->hidden[j];
    } else {
        tape[2 * n + j] = tanh(x[2 * n + j] + p[2 * n + j]);
        tape[3 * n + j] = sigmoid(x[3 * n + j] + p[3 * n + j]);
        tape[4 * n + j] = k->memory[j];
        k->memory[j] = second * k->memory[j] + first * tape[2 * n + j];
        k->hidden[j] = tape[3 * n + j] * tanh(k->memory[j]);
    }
}

static void forward(Arena *arena, const Walk *k, const double *inputs, const double *biases)
{
    double *x = ARENA_ARRAY(arena, double, k->lines);
    for (int count = 0; count < k->length; count++) {
        int64_t step = k->r.reversed ? k->length - 1 - count : count;
        for (int64_t line = 0; line < k->lines; line++) {
            x[line] = inputs[step * k->lines + line] + biases[line];
            k->products[line] = biases[k->lines + line];
            for (int64_t j = 0; j < k->units; j++)
                k->products[line] += k->w[line * k->units + j] * k->hidden[j];
        }
        for (int64_t j = 0; j < k->units; j++) {
            k->results[RECUR_PREVIOUS][step * k->units + j] = k->hidden[j];
            advance_unit(k, x, k->results[RECUR_TAPE] + step * TAPE_PARTS * k->units, j);
            k->results[RECUR_Y][(k->r.last_only ? 0 : step) * k->units + j] = k->hidden[j];
        }
    }
}

/* `hidden` and `memory` hold the gradients by those. */
static void retreat_unit(const Walk *k, const double *tape, double *dx, double *dp, int64_t j)
{
    const int64_t n = k->units;
    double t[TAPE_PARTS];
    for (int i = 0; i < TAPE_PARTS; i++)
        t[i] = tape[i * n + j];
    double dh = k->hidden[j];
    if (k->r.gates == GRU_GATES) {
        dx[2 * n + j] = dh * (1 - t[1]) * (1 - t[2] * t[2]);
        dp[2 * n + j] = dx[2 * n + j] * t[0];
        dp[j] = dx[j] = dx[2 * n + j] * t[3] * t[0] * (1 - t[0]);
        dp[n + j] = dx[n + j] = dh * (t[4] - t[2]) * t[1] * (1 - t[1]);
        k->hidden[j] = dh * t[1];
        return;
    }
    double c = t[1] * t[4] + t[0] * t[2];
    double dc = k->memory[j] + dh * t[3] / (cosh(c) * cosh(c));
    const double d_gates[] = {dc * t[2], dc * t[4], dc * t[0], dh * tanh(c)};
    for (int i = 0; i < LSTM_GATES; i++)
        dp[i * n + j] = dx[i * n + j] = d_gates[i] * (i == 2 ? 1 - t[i] * t[i] : t[i] * (1 - t[i]));
    k->memory[j] = dc * t[1];
    k->hidden[j] = 0;
}

static void backward(const Walk *k, const double *tape, const double *dy)
{
    for (int count = 0; count < k->length; count++) {
        int64_t step = k->r.reversed ? count : k->length - 1 - count;
        double *dx = k->results[RECUR_D_INPUTS] + step * k->lines;
        double *dp = k->results[RECUR_D_PRODUCTS] + step * k->lines;
        for (int64_t j = 0; j < k->units; j++) {
            k->hidden[j] += !k->r.last_only ? dy[step * k->units + j] : count == 0 ? dy[j] : 0;
            retreat_unit(k, tape + step * TAPE_PARTS * k->units, dx, dp, j);
        }
        for (int64_t line = 0; line < k->lines; line++) {
            k->results[RECUR_D_BIASES][line] += dx[line];
            k->results[RECUR_D_BIASES][k->lines + line] += dp[line];
            for (int64_t j = 0; j < k->units; j++)
                k->hidden[j] += dp[line] * k->w[line * k->units + j];
        }
    }
}

void oracle_recurrence(const Node *node, const double *const *in, int result, double *out)
{
    Arena arena = {0};
    const Recurrence r = node->as.recurrence;
    Walk k = {r, r.units, (int64_t)r.gates * r.units, (int)fmin(in[3][0], r.steps), .w = in[1]};
    for (int i = 0; i < 3; i++)
        k.results[i] =
            i == result ? out : ARENA_ARRAY(&arena, double, k.units *(r.steps + 1) * TAPE_PARTS);
    k.hidden = ARENA_ARRAY(&arena, double, k.units);
    k.memory = ARENA_ARRAY(&arena, double, k.units);
    k.products = ARENA_ARRAY(&arena, double, k.lines);
    if (node->op == OP_RECUR)
        forward(&arena, &k, in[0], in[2]);
    else
        backward(&k, in[0], in[2]);
    arena_free(&arena);
}
