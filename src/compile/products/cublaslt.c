/* Any matmul, by cuBLASLt. cuda/library/matmul.c makes the call. */
#include "compile/gpu/costs.h"
#include "compile/lowerer.h"

#include <math.h>

/* What even the smallest product takes. */
static const double LEAST_US = 3;
/* In a tiled plan each launch starts while the one before is running. A library's does not, and
 * leaves most activations to another. */
static const double LEAST_AMONG_TILES_US = 5;
/* What a bias adds, with the wait for the launch that then follows at once. */
static const double EPILOGUE_US = 1;
/* Its fast kernels need lines of whole chunks. From this size on, they repay the padding. */
static const double LEAST_PADDED_FLOPS = 2e8;
/* From this many elements on, a weight's gradient is stored in the operands' type, as under
 * autocast. In bf16 that halves its traffic. */
enum { LEAST_ROUNDED_GRADIENT = 256 << 10 };

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return product->op == OP_MATMUL;
}

static double cost(const Plan *plan, const Product *product)
{
    /* A weight's gradient also leaves the optimizer to a launch of its own. */
    bool of_weight = product->gives == GIVES_W && !product->shapes.w.batched;
    double weights_us =
        cost_of_traffic(&plan->target, cost_operand_bytes(&plan->target, product->shapes.w));
    double us =
        (of_weight ? 2 : 1) * LEAST_US + (product->library_epilogue ? EPILOGUE_US : 0) +
        fmax(of_weight ? 0 : weights_us, cost_in_library(plan, OP_MATMUL, product->shapes, 1));
    return BREAK_US + (plan->strategy.tiled ? fmax(us, LEAST_AMONG_TILES_US) : us);
}

static Value lower(Lowerer *l, Node node, Product product)
{
    const Plan *plan = l->c->plan;
    if (l->biases[product.source].epilogue)
        return lower_biased(l, node, product);
    if (matmul_shares_weights(product.shapes) && plan->target.precision != PRECISION_FP32 &&
        plan->batch_size * contraction_flops(OP_MATMUL, product.shapes) >= LEAST_PADDED_FLOPS)
        product.shapes =
            product_shapes_padded(product.shapes, target_chunk_elements(&plan->target));
    bool rounds = product.gives == GIVES_W && matmul_shares_weights(product.shapes) &&
                  shape_count(node.shape) >= LEAST_ROUNDED_GRADIENT;
    return lower_contraction(l, node, product, rounds ? lower_operand_storage(l) : node.storage);
}

const Implementation cublaslt_implementation = {"cuBLASLt", RUNS_IN_LIBRARY, .handles = handles,
                                                .cost = cost, .lower = lower};
