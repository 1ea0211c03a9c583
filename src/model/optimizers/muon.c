/* Muon (Keller Jordan and others, 2024) steps along a matrix's momentum with all of its singular
 * values brought near 1, by a few rounds of a Newton-Schulz iteration. Each round is three
 * products, so the matrices are stacked, and a stack takes three products for them all. */
#include "model/optimizers/rule.h"
#include "model/tensor.h"

#include <math.h>
#include <stdlib.h>

typedef enum { ADJUST_ORIGINAL, ADJUST_MATCH_RMS_ADAMW, ADJUST_NONE } Adjustment;

typedef struct {
    Rates rates;
    double momentum;
    bool nesterov;
    NumberList ns_coefficients;
    int ns_steps;
    double eps;
    Adjustment adjust_lr_fn;
    bool normalize_weights;
} MuonOptions;

static const Option muon_options[] = {
    RATES_OPTIONS(MuonOptions, "1e-3", "0.1"),
    OPTION(MuonOptions, momentum, NUMBER, "Decay of the average of the gradient.",
           .fallback = "0.95", .range = "[0, 1)"),
    OPTION(MuonOptions, nesterov, BOOL, "Use Nesterov's momentum.", .fallback = "true"),
    OPTION(MuonOptions, ns_coefficients, NUMBERS,
           "Each round takes a singular value s to a s + b s^3 + c s^5.",
           .fallback = "[3.4445, -4.775, 2.0315]", .length = 3),
    OPTION(MuonOptions, ns_steps, INT, "Rounds of the Newton-Schulz iteration.", .fallback = "5",
           .range = "[1, 99]"),
    OPTION(MuonOptions, eps, NUMBER, "The least norm that a matrix is divided by.",
           .fallback = "1e-7", .range = "(0, 1e30]"),
    OPTION(MuonOptions, adjust_lr_fn, CHOICE,
           "The factor on the rate: sqrt(max(1, rows / columns)); 0.2 sqrt(max(rows, columns)), "
           "with which AdamW's rates carry over; or none.",
           .fallback = "original", .choices = CHOICES("original", "match_rms_adamw", "none")),
    OPTION(MuonOptions, normalize_weights, BOOL,
           "Scale each matrix to the norm sqrt(rows) before its update.", .fallback = "false"),
};

/* A tensor as a matrix with a row for each index of its first axis. One that is taller than it is
 * wide is worked on transposed, so that X X' is the smaller square. */
typedef struct {
    int update; /* its index */
    int64_t rows, columns;
    int64_t height, width; /* as it is worked on */
} Matrix;

/* Neighbouring matrices, padded with zeros to one size. Padding changes no singular value. */
typedef struct {
    const Matrix *items;
    int count;
    int64_t height, width;
} Stack;

static int largest_first(const void *one, const void *other)
{
    const Matrix *a = one;
    const Matrix *b = other;
    if (a->height != b->height)
        return a->height > b->height ? -1 : 1;
    if (a->width != b->width)
        return a->width > b->width ? -1 : 1;
    return a->update - b->update;
}

static double work_of(int64_t height, int64_t width)
{
    return (double)height * (double)height * (double)(2 * width + height);
}

/* As many of the matrices as can share a stack, while padding adds at most half to the work. A
 * stack is also kept small enough that one kernel can gather it, and its temporaries stay modest.
 */
static Stack take_stack(const Matrix *matrices, int count)
{
    enum { MOST_MATRICES = 16, MOST_ELEMENTS = 1 << 25 };
    Stack stack = {matrices, 1, matrices->height, matrices->width};
    double needed = work_of(stack.height, stack.width);
    for (; stack.count < min64(count, MOST_MATRICES); stack.count++) {
        const Matrix *next = &matrices[stack.count];
        int64_t width = max64(stack.width, next->width);
        needed += work_of(next->height, next->width);
        if ((stack.count + 1) * work_of(stack.height, width) > 1.5 * needed ||
            (stack.count + 1) * stack.height * width > MOST_ELEMENTS)
            break;
        stack.width = width;
    }
    return stack;
}

static Value momentum_of(const Update *update, const MuonOptions *opt)
{
    Graph *g = update->lw->graph;
    Value mean = update_running_sum(update, "momentum_buffer", ir_const(g, opt->momentum),
                                    ir_scale(g, update->gradient, 1 - opt->momentum));
    return opt->nesterov ? tensor_lerp(g, update->gradient, mean, opt->momentum) : mean;
}

/* [count, height, width]. It joins halves, so that an element is found in few comparisons. */
static Value gather(Graph *g, Stack stack, const Value *directions)
{
    if (stack.count > 1) {
        Stack rest = stack;
        stack.count /= 2;
        rest.items += stack.count;
        rest.count -= stack.count;
        Value first = gather(g, stack, directions);
        return ir_concat(g, first, gather(g, rest, directions), 0);
    }
    const Matrix *matrix = stack.items;
    Value x = ir_reshape(g, directions[matrix->update], SHAPE(1, matrix->rows, matrix->columns));
    if (matrix->rows > matrix->columns)
        x = ir_transpose_matrices(g, x);
    x = ir_pad(g, x, 1, 0, stack.height - matrix->height);
    return ir_pad(g, x, 2, 0, stack.width - matrix->width);
}

static Value pick(Graph *g, Value stacked, int index, const Matrix *matrix)
{
    Value x = ir_slice(g, stacked, 0, index, index + 1);
    x = ir_slice(g, ir_slice(g, x, 1, 0, matrix->height), 2, 0, matrix->width);
    return matrix->rows > matrix->columns ? ir_transpose_matrices(g, x) : x;
}

/* x over its norm, or over eps if that is more. */
static Value normalized(Graph *g, Value x, double eps)
{
    Value norm = ir_sqrt(g, ir_sum_per_sample(g, tensor_square(g, x)));
    return ir_mul(g, x, ir_div(g, ir_const(g, 1), ir_max(g, norm, ir_const(g, eps))));
}

/* Of matrices whose norms are at most 1. */
static Value orthogonalize(Graph *g, Value x, const MuonOptions *opt)
{
    const double *factor = opt->ns_coefficients.items;
    for (int round = 0; round < opt->ns_steps; round++) {
        Value gram = ir_batched_matmul(g, x, ir_transpose_matrices(g, x));
        Value square = ir_batched_matmul(g, gram, gram);
        Value mix = ir_add(g, ir_scale(g, gram, factor[1]), ir_scale(g, square, factor[2]));
        x = ir_add(g, ir_scale(g, x, factor[0]), ir_batched_matmul(g, mix, x));
    }
    return x;
}

static Value descend(const Update *update, const MuonOptions *opt, const Matrix *matrix,
                     Value direction)
{
    Graph *g = update->lw->graph;
    const double factors[] = {
        [ADJUST_ORIGINAL] = sqrt(fmax(1, (double)matrix->rows / (double)matrix->columns)),
        [ADJUST_MATCH_RMS_ADAMW] = 0.2 * sqrt((double)matrix->width),
        [ADJUST_NONE] = 1,
    };
    Value weight = update->weight;
    if (opt->normalize_weights)
        weight = ir_scale(g, normalized(g, weight, opt->eps), sqrt((double)matrix->rows));
    Value rate = ir_scale(g, update->lr, factors[opt->adjust_lr_fn]);
    return ir_sub(g, update_decayed(update, weight),
                  ir_mul(g, rate, ir_reshape(g, direction, ir_shape(g, weight))));
}

static void muon_matrix_rule(const Update *updates, int count, const void *options, Value *weights)
{
    const MuonOptions *opt = options;
    Graph *g = updates->lw->graph;
    Matrix *matrices = ARENA_ARRAY(g->arena, Matrix, count);
    Value *directions = ARENA_ARRAY(g->arena, Value, count);
    for (int i = 0; i < count; i++) {
        Shape shape = ir_shape(g, updates[i].weight);
        int64_t rows = shape.dim[0];
        int64_t columns = shape_span(shape, 1, shape.rank - 1);
        matrices[i] = (Matrix){i, rows, columns, min64(rows, columns), max64(rows, columns)};
        directions[i] = normalized(g, momentum_of(&updates[i], opt), opt->eps);
    }
    qsort(matrices, (size_t)count, sizeof *matrices, largest_first);
    for (int done = 0; done < count && !g->failed;) {
        Stack stack = take_stack(matrices + done, count - done);
        Value stacked = orthogonalize(g, gather(g, stack, directions), opt);
        for (int i = 0; i < stack.count; i++, done++) {
            const Matrix *matrix = &stack.items[i];
            weights[matrix->update] =
                descend(&updates[matrix->update], opt, matrix, pick(g, stacked, i, matrix));
        }
    }
}

const OptimizerKind muon_optimizer = {
    SCHEMA("muon", MuonOptions, muon_options,
           .help = "Steps along the orthogonalised momentum of each matrix or filter. Tensors with "
                   "one axis get AdamW, at the same rate."),
    .rule = adamw_default_rule,
    .matrix_rule = muon_matrix_rule,
};
