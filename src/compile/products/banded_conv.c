/* A convolution in a fused launch, by cuda/kernels/conv_bands.cuh. A block fetches a "band" of one
 * image's lines and the filters for a "slab" of the result's channels, and then works as a resident
 * block does. It is for narrow layers whose images are too large for one block, or too few for all
 * multiprocessors. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/mapping.h"
#include "compile/products/tiles.h"
#include "ir/build.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_SHARED_BYTES = 98 << 10 };     /* so that two blocks block a multiprocessor */
static const double BLOCK_US = 1.2;        /* for its first operands to arrive */
static const double SUM_US = 2;            /* for the launch that adds up the bands' gradients */
static const double CLEAR_GAIN_US = 20;    /* what doing without patches must save */
static const double TILE_EFFICIENCY = 1.2; /* relative to cost_flops_per_us */

/* How the product is divided among blocks. The result's lines are cut into `bands` and its channels
 * into `slabs`. For a gradient of w, it is y's lines and channels that are cut. */
typedef struct {
    BlockProduct block;
    int64_t bands, slabs;
    int64_t lead;       /* the lines above its band that a block reads too */
    int64_t pitches[3]; /* in shared memory, by Gives: see Conv in cuda/kernels/conv_shape.cuh */
    int64_t offsets[2], bytes; /* of the two operands there, and of all that is there */
    double us;
} Banding;

static bool handles(const Target *target, const Product *product)
{
    return product->op == OP_CONV && resident_conv_uses_tiles(target, product) &&
           target->engine != ENGINE_RESIDENT;
}

/* Whether two pixels of x fit in one chunk, and the window moves by two. The pair can then count as
 * one pixel, which halves the padding that the tensor cores multiply. */
static bool pairs_pixels(const Target *target, const Product *product)
{
    return product->gives != GIVES_X && product->window.stride[1] == 2 &&
           product->window.dilation[1] == 1 &&
           2 * product->shapes.x.dim[2] <= target_chunk_elements(target);
}

/* The product over such pairs. An odd padding becomes even, by a tap of zeros at the filter's
 * start. */
static Product in_pairs(const Target *target, Product product)
{
    Window *window = &product.window;
    window->size[1] = (window->size[1] + window->padding[1] % 2 + 1) / 2;
    window->padding[1] = (window->padding[1] + 1) / 2;
    window->stride[1] = 1;
    product.shapes.x.dim[1] = ceil_div(product.shapes.x.dim[1], 2);
    product.shapes.w.dim[2] = window->size[1];
    product.shapes.x.dim[2] = product.shapes.w.dim[3] = target_chunk_elements(target);
    return product;
}

/* A shape of pairs, with each pair's pixels apart. */
static Shape unpaired(Shape shape)
{
    shape.dim[shape.rank - 2] *= 2;
    shape.dim[shape.rank - 1] /= 2;
    return shape;
}

/* The product with the shapes that its operands have in memory. */
static Product as_lowered(const Target *target, const Product *product, bool unfolded)
{
    Product wide = *product;
    if (unfolded) {
        wide.shapes = product_shapes_of_patches(target, product->shapes);
        wide.window = window_square(1, 1);
    } else if (pairs_pixels(target, product)) {
        wide = in_pairs(target, wide);
    }
    wide.shapes = product_shapes_padded(wide.shapes, target_chunk_elements(target));
    return wide;
}

/* Narrows the y axis to a band of that many lines of the result. Returns Banding.lead. */
static int64_t narrow_to_band(ConvAxis *y, Gives gives, int64_t lines)
{
    int reach = (y->size - 1) * y->dilation;
    if (gives != GIVES_X) {
        int lead = y->padding;
        *y = (ConvAxis){
            (lines - 1) * y->stride + reach + 1, lines, y->size, y->stride, 0, y->dilation};
        return lead;
    }
    int lead = (int)max64(0, reach - y->padding) / y->stride;
    y->padding += lead * y->stride;
    y->in = lines;
    y->out = (lines - 1 + y->padding) / y->stride + 1;
    return lead;
}

/* Places the operands after the zeros, with lines an odd number of chunks apart. */
static void lay_out(const Target *target, Banding *banding)
{
    const BlockConv *conv = &banding->block.conv;
    int64_t chunk = target_chunk_elements(target);
    int64_t size = ACCESS_BYTES / chunk;
    int64_t lengths[3];
    int64_t counts[3];
    lengths[GIVES_X] = conv->in;
    lengths[GIVES_Y] = conv->out;
    lengths[GIVES_W] = conv->in * conv->y.size * conv->x.size;
    counts[GIVES_X] = conv->y.in * conv->x.in;
    counts[GIVES_Y] = conv->y.out * conv->x.out;
    counts[GIVES_W] = conv->out;
    for (int i = 0; i < 3; i++)
        banding->pitches[i] = (lengths[i] / chunk | 1) * chunk;
    banding->bytes = ZERO_LEAD_BYTES + max64(conv->in, conv->out) * size + ACCESS_BYTES;
    for (int i = 0; i < 2; i++) {
        Gives operand = contraction_operand(banding->block.gives, i);
        banding->offsets[i] = banding->bytes;
        banding->bytes += counts[operand] * banding->pitches[operand] * size;
    }
}

/* Two blocks share a multiprocessor, so one's traffic goes on while the other computes. */
static double cost_of_banding(const Plan *plan, const Product *product, const Banding *banding)
{
    const Target *target = &plan->target;
    double result_bytes =
        cost_operand_bytes(target, contraction_shape(product->shapes, product->gives));
    if (product->gives == GIVES_W)
        result_bytes *= (double)banding->bands * tiles_filter_splits(target, &banding->block);
    double own_bytes = result_bytes / (double)(banding->bands * banding->slabs);
    double memory_us = ((double)banding->bytes + own_bytes) / L2_BYTES_PER_US;
    double tiles_us = tiles_flops(&banding->block) / cost_flops_per_us(target) / TILE_EFFICIENCY;
    double turns =
        (double)ceil_div(cost_batch(plan) * banding->bands * banding->slabs, target->processors);
    double us = ceil(turns / 2) * BLOCK_US + turns * fmax(memory_us, tiles_us) +
                ceil(turns / 2) * fmin(memory_us, tiles_us);
    if (product->gives != GIVES_W)
        return us;
    return us + SUM_US + cost_of_traffic(target, result_bytes * (double)cost_batch(plan));
}

static Banding make_banding(const Plan *plan, const Product *product, int64_t lines, int64_t slabs)
{
    BlockConv whole = conv_geometry(product);
    Banding banding = {{whole, product->gives, product->pool, 1, GRID_THREADS / WARP_THREADS},
                       ceil_div(product->gives == GIVES_X ? whole.y.in : whole.y.out, lines),
                       .slabs = slabs};
    banding.lead = narrow_to_band(&banding.block.conv.y, product->gives, lines);
    banding.block.pool.height = (int)lines;
    *(product->gives == GIVES_X ? &banding.block.conv.in : &banding.block.conv.out) /= slabs;
    lay_out(&plan->target, &banding);
    bool fits = banding.bytes <= min64(MOST_SHARED_BYTES, plan->target.shared_bytes);
    banding.us = fits ? cost_of_banding(plan, product, &banding) : INFINITY;
    return banding;
}

/* The cheapest for a lowered product. Bands have an even height, in case a pool follows. */
static Banding choose_banding(const Plan *plan, const Product *product)
{
    Shape image = product->gives == GIVES_X ? product->shapes.x : product->shapes.y;
    int64_t unit = product->gives == GIVES_X ? product->window.stride[0] : 2;
    int64_t chunks = image.dim[2] / target_chunk_elements(&plan->target);
    Banding best = {.us = INFINITY};
    for (int64_t bands = 1; bands <= image.dim[0]; bands += ceil_div(bands, 4)) {
        int64_t lines = image.dim[0] == 1 ? 1 : round_up(ceil_div(image.dim[0], bands), unit);
        for (int64_t slabs = 1; slabs <= ceil_div(image.dim[2], SQUARE); slabs++) {
            Banding banding = chunks % slabs ? best : make_banding(plan, product, lines, slabs);
            if (banding.us < best.us)
                best = banding;
        }
    }
    return best;
}

static double cheapest_us(const Plan *plan, const Product *product, bool unfolded)
{
    Product wide = as_lowered(&plan->target, product, unfolded);
    return choose_banding(plan, &wide).us;
}

/* Whether to unfold x into patches. With few channels, that spares the tensor cores most of their
 * padding. But the patches pass through device memory, which for large images costs more. The
 * products that give y and w read the same patches, and so are costed together. */
static bool unfolds(const Plan *plan, const Product *product)
{
    if (!tiles_prefer_patches(&plan->target, product))
        return false;
    Product both[] = {*product, *product};
    both[0].gives = GIVES_Y;
    both[1].gives = GIVES_W;
    Shape patches = as_lowered(&plan->target, product, true).shapes.x;
    double with_us = cost_of_traffic(&plan->target, cost_operand_bytes(&plan->target, patches) *
                                                        (double)cost_batch(plan));
    double without_us = CLEAR_GAIN_US;
    for (int i = 0; i < COUNT_OF(both); i++) {
        with_us += cheapest_us(plan, &both[i], true);
        without_us += cheapest_us(plan, &both[i], false);
    }
    return with_us <= without_us;
}

static const char *refusal(const Plan *plan, const Product *product)
{
    return isinf(cheapest_us(plan, product, unfolds(plan, product)))
               ? "two lines of its image do not fit in shared memory"
               : NULL;
}

static double cost(const Plan *plan, const Product *product)
{
    return BREAK_US + cheapest_us(plan, product, unfolds(plan, product));
}

/* Each block leaves the partial gradients of its own band, and a sum over those and the batch
 * follows. */
static Value add_filter_gradient(Lowerer *l, Node node, Product product)
{
    const Plan *plan = l->c->plan;
    Banding banding = choose_banding(plan, &product);
    Shape w = product.shapes.w;
    int64_t partials = banding.bands * tiles_filter_splits(&plan->target, &banding.block);
    node.shape = (Shape){true, 5, {partials, w.dim[0], w.dim[1], w.dim[2], w.dim[3]}};
    Value rows = lower_add_product(l, node, product, lower_operand_storage(l));
    return ir_reshape(l->g, ir_batch_sum(l->g, rows, 1), w);
}

static Value paired_operand(Lowerer *l, Value x, Shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        x = ir_pad(l->g, x, axis, 0, unpaired(shape).dim[axis] - ir_shape(l->g, x).dim[axis]);
    return lower_padded(l, ir_reshape(l->g, x, shape), shape);
}

/* As lower_operands, for a product that takes its pixels in pairs. */
static void lower_pairs(Lowerer *l, Node *node, const Product *product, int added_taps)
{
    ProductShapes shapes = product->shapes;
    node->in[0] = paired_operand(l, l->lowered[node->in[0]], shapes.x);
    node->in[1] =
        product->gives == GIVES_Y
            ? paired_operand(l, ir_pad(l->g, l->lowered[node->in[1]], 2, added_taps, 0), shapes.w)
            : lower_operand(l, node->in[1], shapes.y, lower_operand_storage(l));
    node->shape = contraction_shape(shapes, product->gives);
}

static Value lower(Lowerer *l, Node node, Product product)
{
    const Plan *plan = l->c->plan;
    Shape result = node.shape;
    Shape unpadded = result;
    bool unfolded = unfolds(plan, &product);
    bool pairs = !unfolded && pairs_pixels(&plan->target, &product);
    int added_taps = product.window.padding[1] % 2;
    if (unfolded) {
        unpadded = lower_unfolded(l, &node, &product);
    } else {
        product = as_lowered(&plan->target, &product, false);
        if (pairs)
            lower_pairs(l, &node, &product, added_taps);
        else
            lower_operands(l, &node, &product);
    }
    if (product.gives == GIVES_Y && l->pools[product.source])
        return tiles_add_pooled(l, node, product, result);
    if (product.gives != GIVES_W)
        return lower_cropped(l, lower_add_product(l, node, product, lower_operand_storage(l)),
                             unpadded);
    Value filters = add_filter_gradient(l, node, product);
    if (pairs)
        filters = ir_slice(l->g, ir_reshape(l->g, filters, unpaired(product.shapes.w)), 2,
                           added_taps, added_taps + result.dim[2]);
    return ir_reshape(l->g, lower_cropped(l, filters, unpadded), result);
}

static int map(Compiler *c, Step *step, int threads)
{
    (void)threads;
    Banding banding = choose_banding(c->plan, &step->product);
    step->mapping.tiling.splits = tiles_filter_splits(&c->plan->target, &banding.block);
    tiles_map(c, &banding.block, true, &step->mapping);
    step->mapping.tiling.warps = step->mapping.threads / WARP_THREADS;
    step->mapping.threads =
        (int)(GRID_THREADS * banding.bands * banding.slabs * c->plan->batch_size);
    return (int)banding.bytes;
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    const Product *product = &step->product;
    Banding banding = choose_banding(plan, product);
    Arena *arena = text->arena;
    text_printf(text,
                "conv_%sbands<Bands<%s, %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64
                ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %d>, %s>(thread, c.live",
                product->gives == GIVES_W ? "filter_" : "",
                conv_type(arena, &banding.block.conv, banding.pitches), product->shapes.x.dim[0],
                product->shapes.y.dim[0], banding.bands, banding.slabs, banding.lead,
                banding.offsets[0], banding.offsets[1], step->mapping.tiling.warps,
                tiles_arguments(arena, &plan->target, &banding.block, &step->mapping));
}

const Implementation banded_conv_implementation = {
    "banded convolution",
    RUNS_IN_GRID,
    .resident = true,
    .handles = handles,
    .refusal = refusal,
    .cost = cost,
    .lower = lower,
    .takes_epilogue = true,
    .defers_stores = true,
    .needs_all_registers = true,
    .code_size = 12,
    .map = map,
    .call = call,
    .registers = MOST_REGISTERS,
    .breaks_launches = true,
};
