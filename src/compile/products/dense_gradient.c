/* The gradient of a small dense layer's weight, by cuda/kernels/dense_gradient.cuh. One block ends
 * up with a tile's sum over the whole batch, so the optimizer can be its epilogue. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/mapping.h"
#include "compile/lowerer.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_SPLITS = 32 };
static const double PANEL_US = 0.8; /* a block's wait for one panel of its operands */

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return product->op == OP_MATMUL && product->gives == GIVES_W &&
           matmul_shares_weights(product->shapes);
}

static int64_t tile_count(MatmulSizes sizes)
{
    return ceil_div(sizes.out, GRADIENT_HEIGHT) * ceil_div(sizes.in, GRADIENT_WIDTH);
}

static int64_t panel_rows(const Plan *plan)
{
    return GRADIENT_PANEL_BYTES / target_operand_bytes(&plan->target);
}

/* The tiles of all the plan's dense gradients, which mostly share a launch. A larger tile of
 * grid_dense.c counts as one. Before the plan has steps, just those of these sizes. */
static int64_t all_tiles(const Plan *plan, MatmulSizes sizes)
{
    int64_t tiles = 0;
    VEC_EACH (step, plan->steps)
        if (step->product.implementation == &dense_gradient_implementation)
            tiles += tile_count(matmul_sizes(step->product.shapes));
        else if (step->product.implementation == &grid_dense_implementation &&
                 step->product.gives == GIVES_W)
            tiles += tile_count(matmul_sizes(step->product.shapes)) / 2;
    return max64(1, max64(tiles, tile_count(sizes)));
}

/* The rows that one block sums. Splitting costs about as much as two panels do, and stops where the
 * blocks would no longer all run at once. */
static int64_t split_rows(const Plan *plan, MatmulSizes sizes)
{
    int64_t panels = ceil_div(plan->batch_size * sizes.rows, panel_rows(plan));
    int64_t splits = panels <= 4
                         ? 1
                         : clamp64(3 * (int64_t)plan->target.processors / all_tiles(plan, sizes), 1,
                                   min64(MOST_SPLITS, panels / 2));
    return ceil_div(panels, splits) * panel_rows(plan);
}

static double cost(const Plan *plan, const Product *product)
{
    const Target *target = &plan->target;
    MatmulSizes sizes = matmul_sizes(product->shapes);
    double panels = (double)ceil_div(plan->batch_size * sizes.rows, panel_rows(plan));
    double bytes = (double)tile_count(sizes) * panels * (GRADIENT_HEIGHT + GRADIENT_WIDTH) *
                   GRADIENT_PANEL_BYTES;
    double flops = plan->batch_size * contraction_flops(OP_MATMUL, product->shapes);
    return fmax(PANEL_US * (double)split_rows(plan, sizes) / (double)panel_rows(plan),
                fmax(cost_of_traffic(target, bytes),
                     2 * flops / cost_flops_per_us(target) / target->processors));
}

static Value lower(Lowerer *l, Node node, Product product)
{
    return lower_contraction(l, node, product, STORAGE_F32);
}

static int map(Compiler *c, Step *step, int threads)
{
    (void)threads;
    Mapping *mapping = &step->mapping;
    MatmulSizes sizes = matmul_sizes(step->product.shapes);
    int64_t tiles = tile_count(sizes);
    int splits = (int)ceil_div(c->plan->batch_size * sizes.rows, split_rows(c->plan, sizes));
    mapping->lanes = (int)gcd64(sizes.in, 4);
    mapping->tiling.splits = splits;
    mapping->threads = (int)(GRID_THREADS * tiles * splits);
    if (splits > 1)
        map_splits(c, mapping, tiles, SHAPE(tiles, splits, GRADIENT_HEIGHT, GRADIENT_WIDTH));
    return GRADIENT_SHARED_BYTES;
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    MatmulSizes sizes = matmul_sizes(step->product.shapes);
    text_printf(text,
                "dense_gradient<%s, %" PRId64 ", %" PRId64 ", %d, %d, %" PRId64
                ">(thread, c.live * %" PRId64,
                plan->target.precision == PRECISION_FP32 ? "ScalarSums" : "TileSums", sizes.in,
                sizes.out, step->mapping.lanes, step->mapping.tiling.splits,
                split_rows(plan, sizes), sizes.rows);
}

const Implementation dense_gradient_implementation = {
    "dense gradient", RUNS_IN_GRID,   .resident = true,       .handles = handles,
    .cost = cost,     .lower = lower, .takes_epilogue = true, .needs_all_registers = true,
    .code_size = 4,   .map = map,     .call = call,
};
