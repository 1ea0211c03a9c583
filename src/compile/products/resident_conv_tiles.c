/* One sample's convolution on tensor cores, by cuda/kernels/conv_tiles.cuh. A warp computes a tile
 * of `down` by `across` squares of 16, and channels are padded to eights. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/resident.h"
#include "compile/products/resident_conv.h"
#include "ir/build.h"

enum { CHANNEL_MULTIPLE = 8 };

static bool handles(const Target *target, const Product *product)
{
    return product->op == OP_CONV && resident_conv_uses_tiles(target, product);
}

static const char *refusal(const Plan *plan, const Product *product)
{
    return resident_operands_refusal(&plan->target,
                                     conv_shapes_padded(product->shapes, CHANNEL_MULTIPLE), true);
}

static double cost(const Plan *plan, const Product *product)
{
    return cost_in_block(plan, OP_CONV, conv_shapes_padded(product->shapes, CHANNEL_MULTIPLE),
                         TILE_FLOPS_PER_US);
}

/* The width, in squares, of a warp's tile of a filter's gradient. */
static int filter_tile_width(Shape filter)
{
    int64_t wide_tiles = ceil_div(filter.dim[0], 32) * ceil_div(shape_span(filter, 1, 3), 32);
    return wide_tiles >= RESIDENT_WARPS / 2 ? 2 : 1;
}

static int64_t filter_tiles(Shape filter)
{
    return ceil_div(filter.dim[0], 32) *
           ceil_div(shape_span(filter, 1, 3), 16 * filter_tile_width(filter));
}

static int filter_splits(ProductShapes shapes)
{
    int64_t tiles = filter_tiles(shapes.w);
    int64_t pixels = shape_span(shapes.y, 0, 2);
    return tiles >= 6 ? 1 : (int)min64(RESIDENT_WARPS / tiles, ceil_div(pixels, 64));
}

/* Whether x has so few channels that a 1x1 convolution of its patches does better. */
static bool unfolds(const Target *target, const Product *product)
{
    int64_t channels = product->shapes.x.dim[2];
    int64_t patch = shape_span(product->shapes.w, 1, 3);
    int64_t pixels = shape_span(product->shapes.y, 0, 2);
    return product->gives != GIVES_X && channels < CHANNEL_MULTIPLE && patch > channels &&
           patch <= 32 && pixels * round_up(patch, 16) <= RESIDENT_ROW_ELEMENTS &&
           (double)(pixels * 2 * (round_up(patch, 16) + 8)) <= 0.4 * target->shared_bytes;
}

/* Makes the node and its product the 1x1 convolution of x's patches, with its operands in memory.
 * Returns the shape of the result before padding. */
static Shape unfold(Lowerer *l, Node *node, Product *product)
{
    ProductShapes flat = {.x = product->shapes.y, .y = product->shapes.y};
    flat.w = SHAPE(product->shapes.w.dim[0], 1, 1, shape_span(product->shapes.w, 1, 3));
    flat.x.dim[2] = flat.w.dim[3];
    ProductShapes wide = conv_shapes_padded(flat, CHANNEL_MULTIPLE);
    if (wide.x.dim[2] > CHANNEL_MULTIPLE)
        wide.x.dim[2] = wide.w.dim[3] = round_up(wide.x.dim[2], 16);

    Node patches = {OP_PATCHES, {l->lowered[node->in[0]]}, flat.x, .as.window = product->window};
    node->in[0] = lower_padded(l, graph_add(l->g, patches), wide.x);
    node->in[1] = product->gives == GIVES_Y
                      ? lower_padded(l, ir_reshape(l->g, l->lowered[node->in[1]], flat.w), wide.w)
                      : lower_operand(l, node->in[1], wide.y, lower_operand_storage(l));
    node->shape = contraction_shape(wide, product->gives);
    node->as.contraction.window = product->window = window_square(1, 1);
    product->shapes = wide;
    return contraction_shape(flat, product->gives);
}

static Value lower(Lowerer *l, Node node, Product product)
{
    Shape result = node.shape;
    Shape unpadded = result;
    if (unfolds(&l->c->plan->target, &product)) {
        unpadded = unfold(l, &node, &product);
    } else {
        product.shapes = conv_shapes_padded(product.shapes, CHANNEL_MULTIPLE);
        lower_operands(l, &node, &product);
    }
    if (product.gives != GIVES_W)
        return lower_cropped(l, lower_add_product(l, node, product, STORAGE_BF16), unpadded);
    int splits = filter_splits(product.shapes);
    return ir_reshape(l->g, resident_conv_add_filter_gradient(l, node, product, splits, unpadded),
                      result);
}

static int map(Compiler *c, Step *step, int threads)
{
    (void)threads;
    Mapping *mapping = &step->mapping;
    Shape result = contraction_shape(step->product.shapes, step->product.gives);
    if (step->product.gives == GIVES_W) {
        mapping->splits = resident_conv_splits(c->plan, step);
        mapping->down = result.dim[0] > 16 ? 2 : 1;
        mapping->across = filter_tile_width(result);
        mapping->lanes = 4;
        mapping->threads = (int)(WARP_THREADS * mapping->splits * filter_tiles(result));
        return 0;
    }
    int64_t rows = ceil_div(shape_span(result, 0, 2), 16);
    int64_t columns = ceil_div(result.dim[2], 16);
    /* Larger tiles read shared memory less often, which pays until only a few warps have one. */
    mapping->lanes = 2;
    mapping->across = columns > 1 && rows * ceil_div(columns, 2) >= 4 ? 2 : 1;
    columns = ceil_div(columns, mapping->across);
    mapping->down = (int)clamp64(rows * columns / 6, 1, 4 / mapping->across);
    mapping->threads = (int)(WARP_THREADS * columns * ceil_div(rows, mapping->down));
    return 0;
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    const Mapping *m = &step->mapping;
    const char *conv = resident_conv_type(text->arena, plan, &step->product);
    if (step->product.gives == GIVES_W)
        text_printf(text, "conv_filter_tiles<%s, %d, %d, %d>(thread", conv, m->splits, m->down,
                    m->across);
    else
        text_printf(text, "conv_tiles<%s, %s, %d, %d>(thread", conv,
                    step->product.gives == GIVES_X ? "true" : "false", m->down, m->across);
}

const Implementation resident_conv_tiles_implementation = {
    "resident tiled convolution",
    RUNS_IN_BLOCK,
    .resident = true,
    .handles = handles,
    .refusal = refusal,
    .cost = cost,
    .lower = lower,
    .takes_epilogue = true,
    .needs_shared_operands = true,
    .code_size = 10,
    .map = map,
    .call = call,
};
