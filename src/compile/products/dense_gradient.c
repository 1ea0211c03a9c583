/* The gradient of a small dense layer's weight, by dense_gradient in cuda/kernels/dense.cuh. One
 * block sums a tile over the whole batch, so the optimizer can be its epilogue. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/launch.h"
#include "compile/lowerer.h"

#include <inttypes.h>

enum {
    MAX_DEPTH = 1024, /* rows that one block sums */
    TILE_HEIGHT = 32, /* the tile and its panels, as in the kernel */
    TILE_WIDTH = 64,
    SHARED_BYTES = 28 << 10,
};

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return product->op == OP_MATMUL && product->gives == GIVES_W &&
           matmul_shares_weights(product->shapes);
}

static double cost(const Plan *plan, const Product *product)
{
    double rate =
        plan->target.precision == PRECISION_BF16 ? TILE_FLOPS_PER_US : SCALAR_FLOPS_PER_US;
    return plan->batch_size * contraction_flops(OP_MATMUL, product->shapes) / rate /
           plan->target.processors;
}

static const char *refusal(const Plan *plan, const Product *product)
{
    bool small = plan->batch_size * matmul_sizes(product->shapes).rows <= MAX_DEPTH &&
                 cost(plan, product) < 2 * LIBRARY_MATMUL_US;
    return small ? NULL : "it is large enough for a library to be faster";
}

static Value lower(Lowerer *l, Node node, Product product)
{
    return lower_contraction(l, node, product, STORAGE_F32);
}

static int map(Compiler *c, Step *step, int threads)
{
    (void)c;
    (void)threads;
    MatmulSizes sizes = matmul_sizes(step->product.shapes);
    step->mapping.lanes = (int)gcd64(sizes.in, 4);
    step->mapping.threads =
        (int)(GRID_THREADS * ceil_div(sizes.out, TILE_HEIGHT) * ceil_div(sizes.in, TILE_WIDTH));
    return SHARED_BYTES;
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    MatmulSizes sizes = matmul_sizes(step->product.shapes);
    bool tiles = plan->buffers.items[step->product.in[0]].storage == STORAGE_BF16;
    text_printf(text, "dense_gradient<%s, %" PRId64 ", %" PRId64 ", %d>(thread, c.live * %" PRId64,
                tiles ? "TileSums" : "ScalarSums", sizes.in, sizes.out, step->mapping.lanes,
                sizes.rows);
}

const Implementation dense_gradient_implementation = {
    "dense gradient",
    RUNS_IN_GRID,
    .resident = true,
    .handles = handles,
    .refusal = refusal,
    .cost = cost,
    .lower = lower,
    .takes_epilogue = true,
    .needs_all_registers = true,
    .code_size = 4,
    .map = map,
    .call = call,
};
