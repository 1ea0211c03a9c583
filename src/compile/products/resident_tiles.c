/* A resident block's convolutions and dense layers on tensor cores. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/mapping.h"
#include "compile/gpu/resident.h"
#include "compile/products/tiles.h"
#include "ir/build.h"

#include <math.h>

enum { LEAST_DENSE_ROWS = 4 };  /* with fewer, most of a square would be wasted */
enum { MOST_PATCH_TERMS = 32 }; /* a convolution with larger patches is not unfolded */

static bool handles(const Target *target, const Product *product)
{
    return (product->op == OP_CONV ||
            (product->op == OP_MATMUL && matmul_shares_weights(product->shapes))) &&
           resident_conv_uses_tiles(target, product);
}

static Product padded(const Target *target, const Product *product)
{
    Product wide = *product;
    wide.shapes = product_shapes_padded(product->shapes, target_chunk_elements(target));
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
static bool prefers_patches(const Target *target, const Product *product)
{
    if (product->op != OP_CONV || product->gives == GIVES_X)
        return false;
    int64_t channels = product->shapes.x.dim[2];
    int64_t patch = shape_span(product->shapes.w, 1, 3);
    return channels < target_chunk_elements(target) && patch > channels &&
           patch <= MOST_PATCH_TERMS;
}

/* Whether to unfold x into patches, which must leave most of the shared memory to other values. */
static bool unfolds(const Plan *plan, const Product *product)
{
    if (!prefers_patches(&plan->target, product))
        return false;
    Shape patches = SHAPE(shape_span(product->shapes.y, 0, 2),
                          round_up(shape_span(product->shapes.w, 1, 3), SQUARE) +
                              target_chunk_elements(&plan->target));
    return plan->strategy.block_rows * cost_operand_bytes(&plan->target, patches) <=
           0.4 * resident_shared_bytes(plan);
}

static BlockProduct block_product(const Plan *plan, const Product *product)
{
    return (BlockProduct){resident_conv_geometry(plan, product), product->gives, product->pool,
                          plan->strategy.block_rows, RESIDENT_WARPS};
}

static double cost(const Plan *plan, const Product *product)
{
    Product wide = *product;
    if (unfolds(plan, product)) {
        wide.shapes = product_shapes_unfolded(product->shapes);
        wide.window = window_square(1, 1);
    }
    wide = padded(&plan->target, &wide);
    BlockProduct block = block_product(plan, &wide);
    double block_us = tiles_flops(&block) / cost_flops_per_us(&plan->target);
    /* A dense layer's sums go on while its weights arrive. */
    if (wide.op == OP_MATMUL && wide.gives != GIVES_W)
        block_us -=
            fmin(block_us, cost_operand_bytes(&plan->target, wide.shapes.w) / L2_BYTES_PER_US);
    return cost_in_block(plan, &wide, block_us);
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
        return tiles_add_pooled(l, node, product, result);
    if (product.gives != GIVES_W)
        return lower_cropped(l, lower_add_product(l, node, product, storage), unpadded);
    BlockProduct block = block_product(plan, &product);
    int splits = tiles_filter_splits(&plan->target, &block);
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
    Tiling *tiling = &step->mapping.tiling;
    BlockProduct block = block_product(plan, product);
    if (product->gives == GIVES_W)
        tiling->splits = resident_conv_splits(plan, step);
    tiles_map(c, &block, writes_device_memory(plan, step), &step->mapping);
    if (!tiling->stages)
        return 0;
    int64_t stage_bytes = min64(step->mapping.threads / WARP_THREADS, RESIDENT_WARPS) *
                          STREAM_STAGE_BYTES(product->gives == GIVES_X, tiling->across);
    double room = resident_ring_bytes(plan, cost_operand_bytes(&plan->target, product->shapes.w));
    tiling->stages = (int)clamp64((int64_t)room / stage_bytes, 2, 8);
    return (int)(tiling->stages * stage_bytes) + SWIZZLE_LINE_BYTES; /* to align the rings */
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    BlockProduct block = block_product(plan, &step->product);
    const char *conv = resident_conv_type(text->arena, plan, &step->product);
    const char *arguments = tiles_arguments(text->arena, &plan->target, &block, &step->mapping);
    if (block.gives == GIVES_W)
        text_printf(text, "conv_filter_tiles<%s, %s>(thread", conv, arguments);
    else
        text_printf(text, "conv_tiles<%s, %s, %d>(thread", conv, arguments,
                    step->mapping.tiling.stages);
}

const Implementation resident_tiles_implementation = {
    "resident tiles",   RUNS_IN_BLOCK,          .resident = true,
    .handles = handles, .refusal = refusal,     .cost = cost,
    .lower = lower,     .takes_epilogue = true, .needs_shared_operands = true,
    .streams_w = true,  .defers_stores = true,  .code_size = 10,
    .map = map,         .call = call,
};
