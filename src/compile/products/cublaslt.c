/* Any matmul, by cuBLASLt. cuda/library/matmul.c makes the call. */
#include "compile/gpu/costs.h"
#include "compile/lowerer.h"

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return product->op == OP_MATMUL;
}

static double cost(const Plan *plan, const Product *product)
{
    /* A weight's gradient also leaves the optimizer to a launch of its own. */
    bool of_weight = product->gives == GIVES_W && matmul_shares_weights(product->shapes);
    return (of_weight ? 2 : 1) * LIBRARY_MATMUL_US +
           cost_in_library(plan, OP_MATMUL, product->shapes);
}

static Value lower(Lowerer *l, Node node, Product product)
{
    return lower_contraction(l, node, product, STORAGE_F32);
}

const Implementation cublaslt_implementation = {"cuBLASLt", RUNS_IN_LIBRARY, .handles = handles,
                                                .cost = cost, .lower = lower};
