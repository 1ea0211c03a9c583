#include "cuda/problems.h"

#include "base/numbers.h"

static Matrix packed(bool is_bf16, bool transposed, int64_t rows, int64_t columns)
{
    return (Matrix){is_bf16, transposed, transposed ? rows : columns, rows * columns};
}

Problem dense_problem(int64_t rows, int64_t inputs, int64_t units, bool is_bf16)
{
    return (Problem){PROBLEM_MATMUL,
                     .matmul = {1, rows, units, inputs, packed(is_bf16, false, rows, inputs),
                                packed(is_bf16, true, inputs, units),
                                packed(false, false, rows, units)}};
}

Problem dense_gradient_problem(int64_t rows, int64_t inputs, int64_t units, bool is_bf16)
{
    return (Problem){PROBLEM_MATMUL,
                     .matmul = {1, units, inputs, rows, packed(is_bf16, true, units, rows),
                                packed(is_bf16, false, rows, inputs),
                                packed(false, false, units, inputs)}};
}

static ConvAxis conv_axis(int input, int taps, int stride, int padding, int dilation)
{
    int output = (input + 2 * padding - dilation * (taps - 1) - 1) / stride + 1;
    return (ConvAxis){input, output, taps, stride, padding, dilation};
}

Problem conv_layer_problem(ProblemKind kind, ConvLayer layer, bool is_bf16)
{
    ConvAxis axis = conv_axis(layer.side, layer.taps, layer.stride, layer.taps / 2, 1);
    return (Problem){kind, .conv = {layer.samples, layer.inputs, layer.outputs, layer.groups, axis,
                                    axis, .is_bf16 = {is_bf16, is_bf16, is_bf16}}};
}

typedef struct {
    uint64_t seed;
    uint32_t rolls;
} Dice;

/* From `low` to `high`, both included. */
static int roll(Dice *d, int low, int high)
{
    return low +
           (int)(random_block(d->seed, 0, 0, d->rolls++).word[0] % (uint32_t)(high - low + 1));
}

/* Often 1, a multiple of 8, or just past a multiple of 64: where kernels change their ways. */
static int awkward_size(Dice *d, int most)
{
    int size = roll(d, 1, most);
    const int sizes[] = {
        1, size, size, size / 64 * 64 + 1, size / 64 * 64 + 8, size / 8 * 8 + 8, size / 8 * 8 + 8};
    return sizes[roll(d, 0, COUNT_OF(sizes) - 1)];
}

static Matrix random_matrix(Dice *d, bool is_bf16, bool is_operand, int64_t rows, int64_t columns)
{
    Matrix matrix = packed(is_bf16, is_operand && roll(d, 0, 1), rows, columns);
    if (roll(d, 0, 3) == 0)
        matrix.pitch = round_up(matrix.pitch + 1, 8);
    bool is_shared = is_operand && roll(d, 0, 3) == 0;
    matrix.batch_stride = is_shared ? 0 : matrix.pitch * (matrix.transposed ? columns : rows);
    return matrix;
}

Problem random_matmul_problem(uint64_t seed, Precision precision, int scale)
{
    Dice d = {.seed = seed};
    const bool is_bf16 = precision == PRECISION_BF16;
    MatmulProblem p = {.batches = roll(&d, 0, 3) ? 1 : 3};
    p.rows = awkward_size(&d, 12 * scale);
    p.columns = awkward_size(&d, 12 * scale);
    p.terms = awkward_size(&d, 100 * scale * scale / (int)p.batches);
    p.left = random_matrix(&d, is_bf16, true, p.rows, p.terms);
    p.right = random_matrix(&d, is_bf16, true, p.terms, p.columns);
    bool narrows = is_bf16 && roll(&d, 0, 1);
    p.result = random_matrix(&d, narrows, false, p.rows, p.columns);
    return (Problem){PROBLEM_MATMUL, .matmul = p};
}

static ConvAxis random_axis(Dice *d, int most)
{
    int taps = roll(d, 1, 4);
    int stride = roll(d, 0, 2) ? 1 : roll(d, 2, 3);
    int padding = roll(d, 0, taps - 1);
    int dilation = roll(d, 0, 4) ? 1 : 2;
    return conv_axis(dilation * (taps - 1) + roll(d, 1, most), taps, stride, padding, dilation);
}

Problem random_conv_problem(uint64_t seed, Precision precision, int scale)
{
    Dice d = {.seed = seed};
    const bool is_bf16 = precision == PRECISION_BF16;
    ConvProblem p = {.is_bf16 = {is_bf16, is_bf16, is_bf16}};
    p.samples = roll(&d, 1, 40);
    p.groups = roll(&d, 0, 2) ? 1 : roll(&d, 2, 6);
    p.inputs = p.groups * awkward_size(&d, 40 / p.groups);
    p.outputs = p.groups * awkward_size(&d, 40 / p.groups);
    p.height = random_axis(&d, 3 * scale);
    p.width = random_axis(&d, 3 * scale);
    return (Problem){(ProblemKind)roll(&d, PROBLEM_CONV, PROBLEM_CONV_GRAD_WEIGHT), .conv = p};
}

static void solve_matmul(const MatmulProblem *p, const void *left, const void *right,
                         const void *bias, void *result)
{
    for (int64_t element = 0; element < p->batches * p->rows * p->columns; element++) {
        int64_t batch = element / p->columns / p->rows;
        int64_t row = element / p->columns % p->rows;
        int64_t column = element % p->columns;
        float sum = 0;
        for (int64_t k = 0; k < p->terms; k++)
            sum +=
                element_load(left, p->left.is_bf16, matrix_offset(&p->left, batch, row, k)) *
                element_load(right, p->right.is_bf16, matrix_offset(&p->right, batch, k, column));
        if (p->adds_bias)
            sum += element_load(bias, p->result.is_bf16, column);
        element_store(result, p->result.is_bf16, matrix_offset(&p->result, batch, row, column),
                      p->rectifies && sum < 0 ? 0 : sum);
    }
}

/* A convolution and its gradients have the same terms, each of which joins an element of x, one of
 * w and one of y. This adds those of one pixel of y and one tap. */
static void add_terms(const Problem *problem, const void *const *in, float *sums, int64_t x_pixel,
                      int tap, int64_t y_pixel)
{
    const ConvProblem *p = &problem->conv;
    const int channels = p->inputs / p->groups;
    for (int64_t k = 0; k < p->outputs; k++) {
        for (int c = 0; c < channels; c++) {
            int64_t x = x_pixel * p->inputs + k / (p->outputs / p->groups) * channels + c;
            int64_t w = (k * p->height.taps * p->width.taps + tap) * channels + c;
            int64_t y = y_pixel * p->outputs + k;
            const int64_t roles[][3] = {{x, w, y}, {y, w, x}, {x, y, w}};
            const int64_t *at = roles[problem->kind - PROBLEM_CONV];
            sums[at[2]] += element_load(in[0], p->is_bf16[0], at[0]) *
                           element_load(in[1], p->is_bf16[1], at[1]);
        }
    }
}

static void solve_conv(const Problem *problem, const void *const *in, void *result)
{
    const ConvProblem *p = &problem->conv;
    const ConvAxis h = p->height;
    const ConvAxis w = p->width;
    Probe layout = problem_probe(problem);
    Arena arena = {0};
    float *sums = ARENA_ARRAY(&arena, float, probe_elements(&layout));
    for (int64_t pixel = 0; pixel < (int64_t)p->samples * h.output * w.output; pixel++) {
        for (int tap = 0; tap < h.taps * w.taps; tap++) {
            int64_t sample = pixel / w.output / h.output;
            int64_t row =
                pixel / w.output % h.output * h.stride - h.padding + tap / w.taps * h.dilation;
            int64_t column = pixel % w.output * w.stride - w.padding + tap % w.taps * w.dilation;
            if (row >= 0 && row < h.input && column >= 0 && column < w.input)
                add_terms(problem, in, sums, (sample * h.input + row) * w.input + column, tap,
                          pixel);
        }
    }
    for (int64_t i = 0; i < probe_elements(&layout); i++)
        element_store(result, p->is_bf16[2], i, sums[i]);
    arena_free(&arena);
}

void problem_solve(const Problem *problem, const void *first, const void *second, const void *bias,
                   void *result)
{
    if (problem->kind == PROBLEM_MATMUL)
        solve_matmul(&problem->matmul, first, second, bias, result);
    else
        solve_conv(problem, (const void *[]){first, second}, result);
}
