#include "library/product.h"

#include "library/conv.h"
#include "library/faults.h"
#include "library/matmul.h"

#include <string.h>

/* Anything smaller takes one launch's time with any kernel. */
static const double LEAST_TIMED_FLOPS = 1e8;

static bool is_bf16(const Plan *plan, int buffer)
{
    return plan->buffers.items[buffer].storage == STORAGE_BF16;
}

/* The matrices that a buffer holds, each of `rows` by `columns` and without gaps. */
static Matrix matrix_of(const Plan *plan, int buffer, bool transposed, int64_t rows,
                        int64_t columns)
{
    return (Matrix){is_bf16(plan, buffer), transposed, transposed ? rows : columns, rows * columns};
}

static Problem matmul_problem(const Plan *plan, const Product *product, LibraryProduct *bound)
{
    MatmulSizes sizes = matmul_sizes(product->shapes);
    if (product->shapes.w.batched)
        sizes.matrices *= plan->batch_size;
    else if (product->shapes.x.batched)
        sizes.rows *= plan->batch_size;
    /* y = x w', x = y w and w = y' x. */
    MatmulProblem p = {sizes.matrices, sizes.rows, sizes.out, .terms = sizes.in};
    if (product->gives == GIVES_X)
        p = (MatmulProblem){sizes.matrices, sizes.rows, sizes.in, .terms = sizes.out};
    if (product->gives == GIVES_W) {
        p = (MatmulProblem){sizes.matrices, sizes.out, sizes.in, .terms = sizes.rows};
        *bound = (LibraryProduct){.in = {product->in[1], product->in[0]}, product->out};
    }
    p.left = matrix_of(plan, bound->in[0], product->gives == GIVES_W, p.rows, p.terms);
    p.right = matrix_of(plan, bound->in[1], product->gives == GIVES_Y, p.terms, p.columns);
    p.result = matrix_of(plan, bound->out, false, p.rows, p.columns);
    p.adds_bias = product->library_epilogue != LIBRARY_PLAIN;
    p.rectifies = product->library_epilogue == LIBRARY_BIAS_RELU;
    bound->bias = product->in[2];
    return (Problem){PROBLEM_MATMUL, .matmul = p};
}

static ConvAxis conv_axis(ProductShapes shapes, const Window *window, int axis)
{
    return (ConvAxis){(int)shapes.x.dim[axis], (int)shapes.y.dim[axis], (int)shapes.w.dim[1 + axis],
                      window->stride[axis],    window->padding[axis],   window->dilation[axis]};
}

static Problem conv_problem(const Plan *plan, const Product *product)
{
    static const ProblemKind kinds[] = {[GIVES_Y] = PROBLEM_CONV,
                                        [GIVES_X] = PROBLEM_CONV_GRAD_INPUT,
                                        [GIVES_W] = PROBLEM_CONV_GRAD_WEIGHT};
    ProductShapes shapes = product->shapes;
    ConvProblem p = {
        .samples = plan->batch_size,
        .inputs = (int)shape_channels(shapes.x),
        .outputs = (int)shape_channels(shapes.y),
        .groups = product->window.groups,
        .height = conv_axis(shapes, &product->window, 0),
        .width = conv_axis(shapes, &product->window, 1),
        .is_bf16 = {is_bf16(plan, product->in[0]), is_bf16(plan, product->in[1]),
                    is_bf16(plan, product->out)},
    };
    return (Problem){kinds[product->gives], .conv = p};
}

Problem product_problem(const Plan *plan, const Product *product, LibraryProduct *bound)
{
    *bound = (LibraryProduct){.in = {product->in[0], product->in[1]}, product->out};
    return product->op == OP_CONV ? conv_problem(plan, product)
                                  : matmul_problem(plan, product, bound);
}

bool library_call_open(Gpu *gpu, const Problem *problem, LibraryCall **call, Error *error)
{
    if (problem->kind == PROBLEM_MATMUL)
        return matmul_open(gpu, problem, call, error);
    return gpu_need_cudnn(gpu, error) &&
           conv_open((ConvContext){&gpu->cudnn, &gpu->arena, gpu->target.precision,
                                   .handle = gpu->cudnn_handle},
                     problem, call, error);
}

LibraryCalls library_calls_new(Gpu *gpu, const char *tuning)
{
    return (LibraryCalls){tuner_new(gpu, tuning), .indices = {.arena = &gpu->arena}};
}

void library_calls_free(LibraryCalls *calls)
{
    VEC_EACH (call, calls->calls)
        (*call)->ops->free(*call);
}

bool library_product(LibraryCalls *calls, const Plan *plan, const Product *product,
                     LibraryProduct *bound, Error *error)
{
    Gpu *gpu = calls->tuner.gpu;
    Problem problem = product_problem(plan, product, bound);
    const char *text = problem_text(&gpu->arena, &problem);
    int known = table_get(&calls->indices, text, strlen(text));
    if (known != TABLE_ABSENT) {
        bound->call = calls->calls.items[known];
        return true;
    }
    bool ok = library_call_open(gpu, &problem, &bound->call, error);
    if (bound->call) {
        table_intern(&calls->indices, text, strlen(text), calls->calls.count);
        VEC_PUSH(&gpu->arena, calls->calls, bound->call);
    }
    /* Only training runs long enough to repay the timing. */
    bool may_time = plan->graph->assignments.count && problem_flops(&problem) >= LEAST_TIMED_FLOPS;
    return ok && tuner_choose(&calls->tuner, bound->call, may_time, error);
}

/* cuDNN runs some convolutions through cuBLASLt, so a plan with no dense product is at risk too. */
bool library_calls_are_serial(Gpu *gpu)
{
    Error reported_later;
    return cublas_open(&gpu->arena, &gpu->cublas, &reported_later) &&
           fault_forbids_overlap(gpu->target.architecture, gpu->cublas.number);
}
