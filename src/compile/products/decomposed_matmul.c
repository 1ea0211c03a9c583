/* A matmul of small matrices as its terms and their sum. Those are ordinary kernels, which fuse
 * with their neighbours and can stay in a resident launch. */
#include "compile/gpu/costs.h"
#include "compile/gpu/resident.h"
#include "compile/lowerer.h"
#include "ir/build.h"

/* Each term loads both of its factors. */
static const double FLOPS_PER_US = 1e4;

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return product->op == OP_MATMUL && !matmul_shares_weights(product->shapes);
}

static const char *refusal(const Plan *plan, const Product *product)
{
    double terms = contraction_flops(OP_MATMUL, product->shapes) / 2;
    return terms <= MOST_BLOCK_ELEMENTS / 2.0 && terms * plan->batch_size <= INT32_MAX
               ? NULL
               : "it has too many terms";
}

static double cost(const Plan *plan, const Product *product)
{
    return cost_repeats(plan, product->shapes) * contraction_flops(OP_MATMUL, product->shapes) /
           FLOPS_PER_US;
}

/* The terms are [matrices, rows, out, in]. Each tensor lacks one of those axes, and the result sums
 * over the one that it lacks. */
static Value lower(Lowerer *l, Node node, Product product)
{
    static const int lacks[] = {[GIVES_W] = 1, [GIVES_X] = 2, [GIVES_Y] = 3};
    MatmulSizes sizes = matmul_sizes(product.shapes);
    Value factors[2];
    for (int i = 0; i < 2; i++) {
        Shape shape = SHAPE(sizes.matrices, sizes.rows, sizes.out, sizes.in);
        shape.dim[lacks[contraction_operand(product.gives, i)]] = 1;
        factors[i] = ir_reshape(l->g, l->lowered[node.in[i]], shape);
    }
    Value terms = ir_mul(l->g, factors[0], factors[1]);
    return ir_reshape(l->g, ir_sum(l->g, terms, lacks[product.gives], 1), node.shape);
}

const Implementation decomposed_matmul_implementation = {
    "decomposed matmul", RUNS_AS_KERNELS, .handles = handles,
    .refusal = refusal,  .cost = cost,    .lower = lower,
};
