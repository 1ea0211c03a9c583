/* One sample through a dense layer, forwards or backwards, by cuda/kernels/dense.cuh. It is a
 * reduction whose terms are products, and it reads the weights from wherever they are. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/mapping.h"
#include "compile/gpu/resident.h"
#include "compile/lowerer.h"

#include <inttypes.h>

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return product->op == OP_MATMUL && product->gives != GIVES_W &&
           matmul_shares_weights(product->shapes);
}

static const char *refusal(const Plan *plan, const Product *product)
{
    return resident_operands_refusal(&plan->target, product->shapes, false);
}

static double cost(const Plan *plan, const Product *product)
{
    return cost_in_block(plan, OP_MATMUL, product->shapes, SCALAR_FLOPS_PER_US);
}

static Value lower(Lowerer *l, Node node, Product product)
{
    return lower_contraction(l, node, product, STORAGE_F32);
}

static int map(Compiler *c, Step *step, int threads)
{
    Mapping *mapping = &step->mapping;
    MatmulSizes sizes = matmul_sizes(step->product.shapes);
    bool forward = step->product.gives == GIVES_Y;
    Storage storage = c->plan->buffers.items[step->product.in[1]].storage;
    mapping->lanes = (int)gcd64(sizes.in, ACCESS_BYTES / storage_size(storage));
    while (!forward && sizes.out <= FEW_TERMS && mapping->lanes > 1 &&
           sizes.rows * sizes.in / mapping->lanes < RESIDENT_THREADS / 4)
        mapping->lanes /= 2;
    mapping->reduction = forward ? (Reduction){sizes.rows * sizes.out, sizes.in, 1, false}
                                 : (Reduction){sizes.rows, sizes.out, sizes.in, false};
    map_warp_teams(mapping, 1, threads);
    return 0;
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    MatmulSizes sizes = matmul_sizes(step->product.shapes);
    text_printf(text, "dense_%s<%s, %" PRId64 ", %" PRId64 ">(thread",
                step->product.gives == GIVES_Y ? "forward" : "backward",
                mapping_reduction_type(text->arena, plan, &step->mapping, 1, 1, 0), sizes.in,
                sizes.out);
}

const Implementation resident_dense_implementation = {
    "resident dense",   RUNS_IN_BLOCK, .resident = true, .handles = handles,
    .refusal = refusal, .cost = cost,  .lower = lower,   .takes_epilogue = true,
    .code_size = 4,     .map = map,    .call = call,
};
