/* A resident block's convolutions and dense layers on tensor cores, by cuda/kernels/conv_tiles.cuh.
 * A warp computes a tile of `down` by `across` squares of 16, and channels are padded to whole
 * chunks of 16 bytes. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/mapping.h"
#include "compile/gpu/resident.h"
#include "compile/products/resident_conv.h"
#include "ir/build.h"

#include <inttypes.h>

enum {
    SQUARE = 16,
    LEAST_DENSE_ROWS = 4,  /* with fewer, most of a square would be wasted */
    MOST_PATCH_TERMS = 32, /* that are worth unfolding */
};

static int chunk_terms(const Target *target)
{
    return ACCESS_BYTES / (int)cost_operand_bytes(target, (Shape){0});
}

static bool handles(const Target *target, const Product *product)
{
    return (product->op == OP_CONV ||
            (product->op == OP_MATMUL && matmul_shares_weights(product->shapes))) &&
           resident_conv_uses_tiles(target, product);
}

static Product padded(const Target *target, const Product *product)
{
    Product wide = *product;
    wide.shapes = product_shapes_padded(product->shapes, chunk_terms(target));
    return wide;
}

static const char *refusal(const Plan *plan, const Product *product)
{
    Product wide = padded(&plan->target, product);
    BlockConv conv = resident_conv_geometry(plan, product);
    if (product->op == OP_MATMUL && resident_conv_pixels(&conv, GIVES_Y) < LEAST_DENSE_ROWS)
        return "a block has too few rows of it";
    return resident_operands_refusal(plan, &wide, true);
}

/* Whether x has so few channels that a 1x1 convolution of its patches does better. */
static bool unfolds(const Plan *plan, const Product *product)
{
    if (product->op != OP_CONV || product->gives == GIVES_X)
        return false;
    int64_t channels = product->shapes.x.dim[2];
    int64_t patch = shape_span(product->shapes.w, 1, 3);
    Shape patches = SHAPE(shape_span(product->shapes.y, 0, 2),
                          round_up(patch, SQUARE) + chunk_terms(&plan->target));
    return channels < chunk_terms(&plan->target) && patch > channels && patch <= MOST_PATCH_TERMS &&
           plan->strategy.block_rows * cost_operand_bytes(&plan->target, patches) <=
               0.4 * resident_shared_bytes(plan);
}

static double cost(const Plan *plan, const Product *product)
{
    Product wide = padded(&plan->target, product);
    BlockConv conv = resident_conv_geometry(plan, &wide);
    int64_t terms = shape_count((unfolds(plan, product) ? product : &wide)->shapes.w) / conv.out;
    double flops = 2 * (double)(round_up(resident_conv_pixels(&conv, product->gives), SQUARE) *
                                round_up(conv.out, SQUARE) * round_up(terms, SQUARE));
    return cost_in_block(plan, &wide, flops / cost_flops_per_us(&plan->target));
}

/* The tiles of a filter's gradient. Each of its steps takes a patch of pixels that is `width` wide.
 */
typedef struct {
    int down, across, width;
    int64_t tiles, bands, steps;
} FilterTiles;

static FilterTiles filter_tiles(const Plan *plan, const Product *product)
{
    BlockConv conv = resident_conv_geometry(plan, product);
    int64_t length = shape_count(product->shapes.w) / conv.out;
    int64_t rows = ceil_div(conv.out, 2 * (int64_t)SQUARE);
    FilterTiles f = {conv.out > SQUARE ? 2 : 1,
                     rows * ceil_div(length, 2 * (int64_t)SQUARE) >= RESIDENT_WARPS / 2 ? 2 : 1,
                     .steps = INT64_MAX};
    f.tiles = rows * ceil_div(length, (int64_t)SQUARE * f.across);
    /* A narrower patch reads several lines at once, which may share banks, so it must save steps.
     */
    int terms = 2 * chunk_terms(&plan->target);
    for (int width = terms; width > 0; width /= 2) {
        int64_t bands = conv.images * ceil_div(conv.y.out, terms / width);
        int64_t steps = bands * ceil_div(conv.x.out, width);
        if (steps + (width < 8 ? steps / 8 : 0) < f.steps || conv.x.out == 1) {
            f.width = width;
            f.bands = bands;
            f.steps = steps;
        }
    }
    return f;
}

static int filter_splits(const Plan *plan, const Product *product)
{
    FilterTiles f = filter_tiles(plan, product);
    if (f.tiles >= 6 || f.steps <= 8)
        return 1;
    int64_t splits = min64(RESIDENT_WARPS / f.tiles, ceil_div(f.steps, 4));
    return (int)ceil_div(f.bands, max64(1, ceil_div(f.bands, max64(1, splits))));
}

/* Adds the product with the pool that follows it. `result` is y's shape without padding. */
static Value add_pooled(Lowerer *l, Node node, Product product, Shape result)
{
    const Node *pool = l->pools[product.source];
    product.pool.tall = pool->as.window.size[0];
    product.pool.wide = pool->as.window.size[1];
    product.pool.height = (int)result.dim[0];
    product.pool.width = (int)result.dim[1];
    for (int axis = 0; axis < 2; axis++)
        node.shape.dim[axis] = pool->shape.dim[axis];
    Value largest = lower_add_product(l, node, product, lower_operand_storage(l));
    Node winner = {OP_RESULT, {largest}, node.shape, .storage = STORAGE_U8, .as.result = 1};
    l->winners[product.source] = lower_cropped(l, graph_add(l->g, winner), pool->shape);
    return lower_cropped(l, largest, pool->shape);
}

static Value lower(Lowerer *l, Node node, Product product)
{
    const Plan *plan = l->c->plan;
    Shape result = node.shape;
    Shape unpadded = result;
    Storage storage = node.op == OP_CONV ? lower_operand_storage(l) : node.storage;
    if (unfolds(plan, &product)) {
        unpadded = lower_unfolded(l, &node, &product);
    } else {
        product = padded(&plan->target, &product);
        lower_operands(l, &node, &product);
    }
    if (node.op == OP_CONV && product.gives == GIVES_Y && l->pools[product.source])
        return add_pooled(l, node, product, result);
    if (product.gives != GIVES_W)
        return lower_cropped(l, lower_add_product(l, node, product, storage), unpadded);
    int splits = filter_splits(plan, &product);
    return ir_reshape(l->g, resident_conv_add_filter_gradient(l, node, product, splits, unpadded),
                      result);
}

static bool writes_device_memory(const Plan *plan, const Step *step)
{
    VEC_EACH (result, step->kernel.results)
        if (plan->buffers.items[result->buffer].space != SPACE_SHARED && !result->via)
            return true;
    return false;
}

/* The squares that hold the taps of eight windows, which one tile must have together. */
static int window_squares(const Product *product)
{
    return (int)max64(1, product->pool.tall * product->pool.wide / 2);
}

static int64_t squares_down(const Plan *plan, const Product *product)
{
    BlockConv conv = resident_conv_geometry(plan, product);
    if (!product->pool.tall)
        return ceil_div(resident_conv_pixels(&conv, product->gives), SQUARE);
    int64_t windows = (int64_t)plan->strategy.block_rows *
                      (product->pool.height / product->pool.tall) *
                      (product->pool.width / product->pool.wide);
    return ceil_div(windows, SQUARE / 2) * window_squares(product);
}

/* Sets the tiling's `down` and `across`, for a result of that many squares. */
static void choose_tile(const Compiler *c, const Product *product, int64_t rows, int64_t columns,
                        Tiling *tiling)
{
    int most_squares = 4 * c->registers / USUAL_REGISTERS;
    int unit = window_squares(product);
    if (tiling->stages) {
        /* Each warp streams its own columns, so as few as possible should have the same ones. */
        tiling->across = product->gives == GIVES_X && columns >= 16 ? 2 : 1;
        tiling->down = (int)ceil_div(rows, ceil_div(rows, most_squares / tiling->across));
    } else {
        /* Larger tiles read shared memory less often, which pays until only a few warps have one.
         */
        tiling->across = columns > 1 && rows / unit * ceil_div(columns, 2) >= 4 ? 2 : 1;
        int64_t tiles = rows * ceil_div(columns, tiling->across);
        tiling->down = (int)clamp64(tiles / 6, 1, 4 / tiling->across);
        if (tiles >= 8 * (int64_t)most_squares / tiling->across)
            tiling->down = most_squares / tiling->across;
    }
    tiling->down = (int)round_up(tiling->down, unit);
}

static int map(Compiler *c, Step *step, int threads)
{
    (void)threads;
    const Plan *plan = c->plan;
    const Product *product = &step->product;
    Mapping *mapping = &step->mapping;
    Tiling *tiling = &mapping->tiling;
    if (product->gives == GIVES_W) {
        FilterTiles f = filter_tiles(plan, product);
        *tiling = (Tiling){f.down, f.across, .splits = resident_conv_splits(plan, step)};
        mapping->lanes = 4;
        mapping->threads = (int)(WARP_THREADS * tiling->splits * f.tiles);
        return 0;
    }
    int64_t rows = squares_down(plan, product);
    int64_t columns =
        ceil_div(shape_channels(contraction_shape(product->shapes, product->gives)), SQUARE);
    choose_tile(c, product, rows, columns, tiling);
    /* Fours come without a trade in tf32's gradient, and else are for whole sectors of bf16. */
    bool narrow = plan->target.precision == PRECISION_BF16;
    bool fours = narrow ? writes_device_memory(plan, step) : product->gives == GIVES_X;
    mapping->lanes = fours && !product->pool.tall ? 4 : 2;
    int64_t warps = ceil_div(columns, tiling->across) * ceil_div(rows, tiling->down);
    mapping->threads = (int)(WARP_THREADS * warps);
    int64_t stage_bytes = min64(warps, RESIDENT_WARPS) *
                          STREAM_STAGE_BYTES(product->gives == GIVES_X, tiling->across);
    double room = resident_ring_bytes(plan, cost_operand_bytes(&plan->target, product->shapes.w));
    if (tiling->stages)
        tiling->stages = (int)clamp64((int64_t)room / stage_bytes, 2, 8);
    return (int)(tiling->stages * stage_bytes);
}

/* The type in cuda/kernels/tile_rows.cuh. */
static const char *rows_type(Arena *arena, const Plan *plan, const Product *product)
{
    BlockConv conv = resident_conv_geometry(plan, product);
    int64_t channels = product->gives == GIVES_X ? conv.in : conv.out;
    if (!product->pool.tall)
        return arena_format(arena, "PixelRows<%d, %" PRId64 ", %" PRId64 ">",
                            plan->strategy.block_rows, resident_conv_pixels(&conv, product->gives),
                            channels);
    return arena_format(arena, "PooledRows<%d, %d, %d, %" PRId64 ", %d, %d>",
                        plan->strategy.block_rows, product->pool.height, product->pool.width,
                        channels, product->pool.tall, product->pool.wide);
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    const Product *product = &step->product;
    const Tiling *t = &step->mapping.tiling;
    const char *conv = resident_conv_type(text->arena, plan, product);
    if (product->gives == GIVES_W)
        text_printf(text, "conv_filter_tiles<%s, %d, %d, %d, %d>(thread", conv, t->splits, t->down,
                    t->across, filter_tiles(plan, product).width);
    else
        text_printf(text, "conv_tiles<%s, %s, %s, %d, %d, %d, %d>(thread", conv,
                    rows_type(text->arena, plan, product),
                    product->gives == GIVES_X ? "true" : "false", t->down, t->across,
                    step->mapping.lanes, t->stages);
}

const Implementation resident_tiles_implementation = {
    "resident tiles",   RUNS_IN_BLOCK,          .resident = true,
    .handles = handles, .refusal = refusal,     .cost = cost,
    .lower = lower,     .takes_epilogue = true, .needs_shared_operands = true,
    .streams_w = true,  .defers_stores = true,  .code_size = 10,
    .map = map,         .call = call,
};
