/* Any convolution, by cuDNN. cuda/library/conv.c makes the call. */
#include "compile/gpu/costs.h"
#include "compile/lowerer.h"

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return product->op == OP_CONV;
}

/* Tensor cores want channels in multiples of 16 bytes. */
static ProductShapes padded_shapes(const Plan *plan, const Product *product)
{
    Precision precision = plan->target.precision;
    if (product->window.groups > 1 || precision == PRECISION_FP32)
        return product->shapes;
    return conv_shapes_padded(product->shapes, precision == PRECISION_BF16 ? 8 : 4);
}

static double cost(const Plan *plan, const Product *product)
{
    return LIBRARY_CONV_US + cost_in_library(plan, OP_CONV, padded_shapes(plan, product));
}

/* cuDNN has no precompiled engine from bf16 to fp32, not even for a filter's gradient. */
static Value lower(Lowerer *l, Node node, Product product)
{
    product.shapes = padded_shapes(l->c->plan, &product);
    return lower_contraction(l, node, product, lower_operand_storage(l));
}

const Implementation cudnn_implementation = {"cuDNN", RUNS_IN_LIBRARY, .handles = handles,
                                             .cost = cost, .lower = lower};
