/* A resident block's convolutions and dense layers on tensor cores, by cuda/kernels/conv_tiles.cuh.
 * A warp computes a tile of `down` by `across` squares of 16, and channels are padded to whole
 * chunks of 16 bytes. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/mapping.h"
#include "compile/gpu/resident.h"
#include "compile/products/resident_conv.h"
#include "ir/build.h"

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
    BlockConv conv = resident_conv_geometry(plan, product);
    int64_t rows = ceil_div(resident_conv_pixels(&conv, product->gives), SQUARE);
    int64_t columns = ceil_div(product->gives == GIVES_X ? conv.in : conv.out, SQUARE);
    int most_squares = 4 * c->registers / USUAL_REGISTERS;
    if (tiling->stages) {
        /* Each warp streams its own columns, so as few as possible should have the same ones. */
        tiling->across = product->gives == GIVES_X && columns >= 8 ? 2 : 1;
        columns = ceil_div(columns, tiling->across);
        tiling->down = (int)ceil_div(rows, ceil_div(rows, most_squares / tiling->across));
    } else {
        /* Larger tiles read shared memory less often, which pays until only a few warps have one.
         */
        tiling->across = columns > 1 && rows * ceil_div(columns, 2) >= 4 ? 2 : 1;
        columns = ceil_div(columns, tiling->across);
        tiling->down = (int)clamp64(rows * columns / 6, 1, 4 / tiling->across);
        if (rows * columns >= 8 * (int64_t)most_squares / tiling->across)
            tiling->down = most_squares / tiling->across;
    }
    /* Fours come without a trade in tf32's gradient, and else are for whole sectors of bf16. */
    bool narrow = plan->target.precision == PRECISION_BF16;
    mapping->lanes =
        (narrow ? writes_device_memory(plan, step) : product->gives == GIVES_X) ? 4 : 2;
    int64_t warps = columns * ceil_div(rows, tiling->down);
    mapping->threads = (int)(WARP_THREADS * warps);
    int64_t stage_bytes = min64(warps, RESIDENT_WARPS) *
                          STREAM_STAGE_BYTES(product->gives == GIVES_X, tiling->across);
    double room = resident_ring_bytes(plan, cost_operand_bytes(&plan->target, product->shapes.w));
    if (tiling->stages)
        tiling->stages = (int)clamp64((int64_t)room / stage_bytes, 2, 8);
    return (int)(tiling->stages * stage_bytes);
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
        text_printf(text, "conv_tiles<%s, %d, %s, %d, %d, %d, %d>(thread", conv,
                    plan->strategy.block_rows, product->gives == GIVES_X ? "true" : "false",
                    t->down, t->across, step->mapping.lanes, t->stages);
}

const Implementation resident_tiles_implementation = {
    "resident tiles",   RUNS_IN_BLOCK,          .resident = true,
    .handles = handles, .refusal = refusal,     .cost = cost,
    .lower = lower,     .takes_epilogue = true, .needs_shared_operands = true,
    .streams_w = true,  .defers_stores = true,  .code_size = 10,
    .map = map,         .call = call,
};
