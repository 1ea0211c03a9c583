/* A dense layer over few rows, or its input's gradient, by cuda/kernels/skinny_dense.cuh. Such a
 * product has too few large tiles to fill the GPU, and waits for memory more than it multiplies. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/mapping.h"
#include "compile/products/fused_dense.h"

#include <inttypes.h>
#include <math.h>

enum {
    WARPS = GRID_THREADS / WARP_THREADS,
    LANES = 4,
    LARGEST_SIDE = 32,
    SHARED_BYTES = WARPS * LARGEST_SIDE * (LARGEST_SIDE + RESULT_GAP) * (int)sizeof(float),
    EARLY_BYTES = 32 << 10, /* of a block's weights, which arrive while the launch before runs */
};

/* What a block waits for its first operands, and spends on adding its warps' sums. */
static const double TILE_US = 1.2;

static bool handles(const Target *target, const Product *product)
{
    return fused_dense_handles(target, product) && product->gives != GIVES_W &&
           target->shared_bytes >= SHARED_BYTES;
}

static const char *refusal(const Plan *plan, const Product *product)
{
    if (!plan->strategy.tiled)
        return "it is large enough to be faster in a launch of its own";
    int64_t bytes = fused_dense_sizes(plan, product).terms * target_operand_bytes(&plan->target);
    return bytes >= (int64_t)WARPS * STRIP_BYTES ? NULL : "its sums are too short to share out";
}

/* The time is that of the busiest multiprocessor's reads, or else that of the L2 cache, which
 * serves them all. */
static double cost_of_tiling(const Plan *plan, DenseSizes sizes, Tiling tiling)
{
    int processors = plan->target.processors;
    int64_t tiles = fused_dense_tile_count(sizes, tiling);
    int64_t turns = ceil_div(tiles, processors);
    int64_t line_bytes = sizes.terms * target_operand_bytes(&plan->target);
    int64_t early_bytes = turns == 1 ? min64(tiling.across * line_bytes, EARLY_BYTES) : 0;
    int64_t bytes = (min64(sizes.rows, tiling.down) + tiling.across) * line_bytes - early_bytes;
    return (double)ceil_div(turns, 2) * TILE_US +
           (double)bytes * fmax((double)turns / BLOCK_BYTES_PER_US,
                                (double)tiles / processors / L2_BYTES_PER_US);
}

static Tiling choose_tiling(const Plan *plan, DenseSizes sizes)
{
    static const Tiling tilings[] = {{.down = 16, .across = 16},
                                     {.down = 16, .across = LARGEST_SIDE},
                                     {.down = LARGEST_SIDE, .across = LARGEST_SIDE}};
    Tiling best = tilings[0];
    for (int i = 1; i < COUNT_OF(tilings); i++)
        if (cost_of_tiling(plan, sizes, tilings[i]) < cost_of_tiling(plan, sizes, best))
            best = tilings[i];
    return best;
}

static double cost(const Plan *plan, const Product *product)
{
    DenseSizes sizes = fused_dense_cost_sizes(plan, product);
    return fused_dense_cost(plan, product, cost_of_tiling(plan, sizes, choose_tiling(plan, sizes)));
}

static int map(Compiler *c, Step *step, int threads)
{
    (void)threads;
    DenseSizes sizes = fused_dense_sizes(c->plan, &step->product);
    Tiling tiling = step->mapping.tiling = choose_tiling(c->plan, sizes);
    step->mapping.lanes = LANES;
    step->mapping.threads = (int)(GRID_THREADS * fused_dense_tile_count(sizes, tiling));
    return WARPS * tiling.down * (tiling.across + RESULT_GAP) * (int)sizeof(float);
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    const Product *product = &step->product;
    const ProductShapes *shapes = &product->shapes;
    bool backward = product->gives == GIVES_X;
    DenseSizes sizes = fused_dense_sizes(plan, product);
    text_printf(text, "skinny_dense<SkinnyTile<%s, %d, %" PRId64 ", %" PRId64 ", %" PRId64,
                target_operand_type(&plan->target), backward,
                shape_channels(backward ? shapes->y : shapes->x), sizes.columns, shapes->w.dim[0]);
    text_printf(text, ", %d, %d>, %" PRId64 ", %" PRId64 ", %d, %d>(thread, c.live",
                step->mapping.tiling.down, step->mapping.tiling.across, sizes.rows,
                matmul_sizes(*shapes).rows, LANES, step_reads_weights_early(plan, step));
}

const Implementation skinny_dense_implementation = {
    "skinny dense",
    RUNS_IN_GRID,
    .resident = true,
    .handles = handles,
    .refusal = refusal,
    .cost = cost,
    .lower = fused_dense_lower,
    .takes_epilogue = true,
    .breaks_launches = true,
    .needs_all_registers = true,
    .code_size = 8,
    .map = map,
    .call = call,
    .registers = MOST_REGISTERS,
};
