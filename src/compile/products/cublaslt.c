/* Any matmul, by cuBLASLt. cuda/library/matmul.c makes the call. */
#include "compile/gpu/costs.h"
#include "compile/lowerer.h"

static const double LEAST_US = 3;

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return product->op == OP_MATMUL;
}

static double cost(const Plan *plan, const Product *product)
{
    /* A weight's gradient also leaves the optimizer to a launch of its own. */
    bool of_weight = product->gives == GIVES_W && !product->shapes.w.batched;
    return BREAK_US + (of_weight ? 2 : 1) * LEAST_US +
           cost_in_library(plan, OP_MATMUL, product->shapes, 1);
}

static Value lower(Lowerer *l, Node node, Product product)
{
    return lower_contraction(l, node, product, node.storage);
}

const Implementation cublaslt_implementation = {"cuBLASLt", RUNS_IN_LIBRARY, .handles = handles,
                                                .cost = cost, .lower = lower};
