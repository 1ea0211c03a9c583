/* A dense layer or one of its gradients, by cuda/kernels/grid_dense.cuh. It is for products of
 * middling size. They are too large for a resident block. But a library's higher rate would not yet
 * make up for the launch, and the trip through memory, that an epilogue saves. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/mapping.h"
#include "compile/products/fused_dense.h"
#include "ir/build.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_STAGES = 8,
    WARPGROUP_TILE_ROWS = 128,
    SHARED_BYTES = (96 << 10) + SWIZZLE_BYTES, /* of which a multiprocessor has room for two */
    /* A weight's gradient with longer sums over the batch is left to a library. */
    MOST_GRADIENT_TERMS = 2048,
    LEAST_GRADIENT_SLICES = 5, /* fewer suit the smaller tiles of dense_gradient.c */
    /* After a resident launch, that kernel also gains by starting early. */
    LEAST_UNTILED_SLICES = 32,
    LEAST_SPLIT_SLICES = 8, /* that repay what it costs to add up the splits */
    /* A sum this long for y or x, as after `flatten`, is split if it has too few tiles. */
    LEAST_LONG_SLICES = 48,
};

/* What a block waits for its first operands and spends on its epilogue, and then on each slice. */
static const double TILE_US = 1, SLICE_US = 0.04;
/* What the next kernel spends on adding up partial sums, besides their traffic. */
static const double PARTIALS_US = 0.5;

/* The gradients of many weights share a launch, and so fill the GPU with larger tiles than each
 * would by itself. */
static const Tiling GRADIENT_TILING = {.down = 64, .across = 64};

static bool handles(const Target *target, const Product *product)
{
    return fused_dense_handles(target, product) && target->shared_bytes >= SHARED_BYTES;
}

/* A block takes the terms of its sums a "slice" at a time: as many as fill a line of shared
 * memory. */
static int64_t slice_count(const Plan *plan, DenseSizes sizes)
{
    return ceil_div(sizes.terms * target_operand_bytes(&plan->target), SWIZZLE_LINE_BYTES);
}

static const char *refusal(const Plan *plan, const Product *product)
{
    DenseSizes sizes = fused_dense_sizes(plan, product);
    int least = plan->strategy.tiled ? LEAST_GRADIENT_SLICES : LEAST_UNTILED_SLICES;
    if (product->gives != GIVES_W)
        return NULL;
    if (slice_count(plan, sizes) < least)
        return "its sums over the batch are too short";
    return sizes.terms <= MOST_GRADIENT_TERMS ? NULL : "its sums over the batch are too long";
}

static bool has_warpgroups(const Target *target)
{
    return target_has_warpgroups(target) && target->precision == PRECISION_BF16;
}

static int stage_bytes(Tiling tiling)
{
    return (tiling.down + tiling.across) * SWIZZLE_LINE_BYTES;
}

/* A multiprocessor runs two blocks at once, so it waits once for each pair. */
static double cost_of_tiling(const Plan *plan, DenseSizes sizes, Tiling tiling)
{
    const Target *target = &plan->target;
    int64_t item_bytes = target_operand_bytes(&plan->target);
    bool by_warpgroup = has_warpgroups(target) && tiling.down == WARPGROUP_TILE_ROWS;
    /* A slice is bound by its traffic or by its arithmetic, which wgmma does faster than
     * mma.sync. */
    double flops = 2.0 * tiling.down * tiling.across * SWIZZLE_LINE_BYTES / (double)item_bytes;
    double slice_us = fmax(stage_bytes(tiling) / BLOCK_BYTES_PER_US,
                           flops / cost_flops_per_us(target) / (by_warpgroup ? 1.4 : 0.8));
    int64_t turns =
        ceil_div(fused_dense_tile_count(sizes, tiling) * tiling.splits, target->processors);
    int64_t slices = ceil_div(slice_count(plan, sizes), tiling.splits);
    double partial_bytes = (double)(tiling.splits * sizes.rows * sizes.columns) * sizeof(float);
    return (double)ceil_div(turns, 2) * (TILE_US + SLICE_US * (double)slices) +
           (double)(turns * slices) * slice_us +
           (tiling.splits > 1 ? PARTIALS_US + cost_of_traffic(target, 2 * partial_bytes) : 0);
}

/* As many as give each multiprocessor a block. */
static int count_splits(const Plan *plan, DenseSizes sizes, Tiling tiling)
{
    int64_t slices = slice_count(plan, sizes);
    int64_t most = min64(plan->target.processors / fused_dense_tile_count(sizes, tiling),
                         slices / LEAST_SPLIT_SLICES);
    return slices < LEAST_LONG_SLICES || most < 2 ? 1
                                                  : (int)ceil_div(slices, ceil_div(slices, most));
}

/* For a product that gives y or x. */
static Tiling choose_tiling(const Plan *plan, DenseSizes sizes)
{
    static const Tiling tilings[] = {{.down = 32, .across = 64},
                                     {.down = 64, .across = 64},
                                     {.down = 128, .across = 64},
                                     {.down = 128, .across = 128}};
    Tiling best = {0};
    for (int i = 0; i < COUNT_OF(tilings); i++) {
        Tiling tiling = tilings[i];
        tiling.splits = count_splits(plan, sizes, tiling);
        if (i == 0 || cost_of_tiling(plan, sizes, tiling) < cost_of_tiling(plan, sizes, best))
            best = tiling;
    }
    return best;
}

static double cost(const Plan *plan, const Product *product)
{
    DenseSizes sizes = fused_dense_sizes(plan, product);
    if (product->gives == GIVES_W) {
        int64_t slices = slice_count(plan, sizes);
        int64_t bytes =
            fused_dense_tile_count(sizes, GRADIENT_TILING) * slices * stage_bytes(GRADIENT_TILING);
        return fmax(2 * SLICE_US * (double)slices, cost_of_traffic(&plan->target, (double)bytes));
    }
    sizes = fused_dense_cost_sizes(plan, product);
    return fused_dense_cost(plan, product, cost_of_tiling(plan, sizes, choose_tiling(plan, sizes)));
}

/* A split product's result has a first axis for its partial sums. */
static Value lower(Lowerer *l, Node node, Product product)
{
    const Plan *plan = l->c->plan;
    Shape result = node.shape;
    Product wide = fused_dense_padded(&plan->target, product);
    int splits =
        product.gives == GIVES_W ? 1 : choose_tiling(plan, fused_dense_sizes(plan, &wide)).splits;
    if (splits == 1)
        return fused_dense_lower(l, node, product);
    lower_operands(l, &node, &wide);
    Shape padded = node.shape;
    node.shape = (Shape){padded.batched, 2, {splits, shape_count(padded)}};
    Value sums = ir_sum(l->g, lower_add_product(l, node, wide, STORAGE_F32), 0, 1);
    return lower_unpadded(l, ir_reshape(l->g, sums, padded), result);
}

/* The tiles of all the weights' gradients, which mostly share a launch. */
static int64_t all_gradient_tiles(const Plan *plan, Tiling tiling)
{
    int64_t tiles = 0;
    VEC_EACH (step, plan->steps)
        if (step->product.implementation == &grid_dense_implementation &&
            step->product.gives == GIVES_W)
            tiles += fused_dense_tile_count(fused_dense_sizes(plan, &step->product), tiling);
    return max64(1, tiles);
}

/* If the tiles outnumber the multiprocessors, they grow tall enough for wgmma. If they are few,
 * each is split among several blocks. */
static Tiling choose_gradient_tiling(const Plan *plan, int64_t slices)
{
    Tiling tiling = GRADIENT_TILING;
    int processors = plan->target.processors;
    if (has_warpgroups(&plan->target) && all_gradient_tiles(plan, tiling) > processors)
        tiling.down = WARPGROUP_TILE_ROWS;
    /* Tiles in tf32 wait for their own instructions, so it helps if some share a multiprocessor. */
    int blocks = plan->target.precision == PRECISION_TF32 ? processors * 3 / 2 : processors;
    tiling.splits = (int)max64(
        1, min64(blocks / all_gradient_tiles(plan, tiling), slices / LEAST_SPLIT_SLICES));
    return tiling;
}

static int map(Compiler *c, Step *step, int threads)
{
    (void)threads;
    const Plan *plan = c->plan;
    Mapping *mapping = &step->mapping;
    bool of_weights = step->product.gives == GIVES_W;
    DenseSizes sizes = fused_dense_sizes(plan, &step->product);
    int64_t slices = slice_count(plan, sizes);
    Tiling tiling = of_weights ? choose_gradient_tiling(plan, slices) : choose_tiling(plan, sizes);
    if (!of_weights &&
        step->kernel.count * c->plan->batch_size != tiling.splits * sizes.rows * sizes.columns)
        BUG("a dense layer has no room for its %d partial sums", tiling.splits);
    tiling.stages = (int)min64(min64(ceil_div(slices, tiling.splits), MOST_STAGES),
                               SHARED_BYTES / stage_bytes(tiling));
    int64_t tiles = fused_dense_tile_count(sizes, tiling);
    mapping->tiling = tiling;
    mapping->lanes = (int)(ACCESS_BYTES / (of_weights ? 4 : target_operand_bytes(&plan->target)));
    mapping->threads = (int)(GRID_THREADS * tiles * tiling.splits);
    if (of_weights && tiling.splits > 1)
        map_splits(c, mapping, tiles, SHAPE(tiles, tiling.splits, tiling.down, tiling.across));
    int result_bytes = tiling.down * (tiling.across + RESULT_GAP) * (int)sizeof(float);
    return SWIZZLE_BYTES + (int)max64(result_bytes, (int64_t)tiling.stages * stage_bytes(tiling));
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    const Product *product = &step->product;
    const Tiling *tiling = &step->mapping.tiling;
    const ProductShapes *shapes = &product->shapes;
    bool of_weights = product->gives == GIVES_W;
    DenseSizes sizes = fused_dense_sizes(plan, product);
    const char *type = target_operand_type(&plan->target);
    int64_t in = shapes->w.dim[1];
    text_printf(text, "grid_dense%s<DenseTiles<DenseOperand<%s, %d, %" PRId64 ", %d>",
                of_weights ? "_weights" : "", type, of_weights,
                product->gives == GIVES_Y ? in : shape_channels(shapes->y), tiling->down);
    text_printf(text, ", DenseOperand<%s, %d, %" PRId64 ", %d>", type, product->gives != GIVES_Y,
                in, tiling->across);
    text_printf(text, ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %d>", sizes.rows, sizes.columns,
                ceil_div(slice_count(plan, sizes), tiling->splits), tiling->stages);
    text_printf(text, ", %" PRId64 ", %" PRId64 ", %d, %d", matmul_sizes(*shapes).rows,
                shapes->w.dim[0], step->mapping.lanes, tiling->splits);
    if (!of_weights)
        text_printf(text, ", %d, %d", step_reads_weights_early(plan, step),
                    step_sums_columns(step) ? plan->strategy.block_rows : 0);
    text_puts(text, ">(thread, c.live");
}

/* A tile must hold whole blocks of rows, with all of their terms. */
static bool can_sum_columns(const Plan *plan, const Product *product)
{
    if (product->gives == GIVES_W || matmul_sizes(product->shapes).rows > 1)
        return false;
    Tiling tiling = choose_tiling(plan, fused_dense_sizes(plan, product));
    return tiling.splits == 1 && tiling.down % plan->strategy.block_rows == 0;
}

const Implementation grid_dense_implementation = {
    "grid dense",
    RUNS_IN_GRID,
    .resident = true,
    .handles = handles,
    .refusal = refusal,
    .cost = cost,
    .lower = lower,
    .takes_epilogue = true,
    .breaks_launches = true,
    .needs_all_registers = true,
    .code_size = 8,
    .map = map,
    .call = call,
    .can_sum_columns = can_sum_columns,
    .registers = MOST_REGISTERS,
};
