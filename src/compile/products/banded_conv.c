/* A convolution in a fused launch, by cuda/kernels/conv_bands.cuh. A block fetches a band of an
 * image's lines and a slice of the filters, and then works as a resident block does. It is for
 * narrow layers whose images are too large for one block, or too few for all multiprocessors. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/mapping.h"
#include "compile/products/tiles.h"
#include "ir/build.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_SHARED_BYTES = 98 << 10 };  /* so that two blocks share a multiprocessor */
static const double BLOCK_US = 1.2;     /* for its first operands to arrive */
static const double SUM_US = 2;         /* for the launch that adds up a gradient's shares */
static const double CLEAR_GAIN_US = 20; /* for which patches are given up */
static const double TILE_EFFICIENCY = 1.2;

/* How the product is cut. The result's lines are cut into `bands` and its channels into `slices`;
 * for a gradient of w, those are y's. */
typedef struct {
    BlockShare share;
    int64_t bands, slices;
    int64_t lead; /* the lines of the image that is read, before those that its band starts at */
    int64_t pitches[3], offsets[2], bytes;
    double us;
} Cut;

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
           product->window.dilation[1] == 1 && 2 * product->shapes.x.dim[2] <= tiles_chunk(target);
}

/* An odd padding becomes even, by a tap of zeros at the filter's start. */
static Product in_pairs(const Target *target, Product product)
{
    Window *window = &product.window;
    window->size[1] = (window->size[1] + window->padding[1] % 2 + 1) / 2;
    window->padding[1] = (window->padding[1] + 1) / 2;
    window->stride[1] = 1;
    product.shapes.x.dim[1] = ceil_div(product.shapes.x.dim[1], 2);
    product.shapes.w.dim[2] = window->size[1];
    product.shapes.x.dim[2] = product.shapes.w.dim[3] = tiles_chunk(target);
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
        wide.shapes = product_shapes_unfolded(product->shapes);
        wide.window = window_square(1, 1);
    } else if (pairs_pixels(target, product)) {
        wide = in_pairs(target, wide);
    }
    wide.shapes = product_shapes_padded(wide.shapes, tiles_chunk(target));
    return wide;
}

/* Narrows the y axis to a band of that many lines of the result. Returns Cut.lead. */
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
static void lay_out(const Target *target, Cut *cut)
{
    const BlockConv *conv = &cut->share.conv;
    int64_t chunk = tiles_chunk(target);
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
        cut->pitches[i] = (lengths[i] / chunk | 1) * chunk;
    cut->bytes = ZERO_LEAD_BYTES + max64(conv->in, conv->out) * size + ACCESS_BYTES;
    for (int i = 0; i < 2; i++) {
        Gives operand = contraction_operand(cut->share.gives, i);
        cut->offsets[i] = cut->bytes;
        cut->bytes += counts[operand] * cut->pitches[operand] * size;
    }
}

/* While one block of a pair computes, the other's traffic goes on. */
static double cost_of_cut(const Plan *plan, const Product *product, const Cut *cut)
{
    const Target *target = &plan->target;
    double result_bytes =
        cost_operand_bytes(target, contraction_shape(product->shapes, product->gives));
    if (product->gives == GIVES_W)
        result_bytes *= (double)cut->bands * tiles_filter_splits(target, &cut->share);
    double own_bytes = result_bytes / (double)(cut->bands * cut->slices);
    double memory_us = ((double)cut->bytes + own_bytes) / L2_BYTES_PER_US;
    double tiles_us = tiles_flops(&cut->share) / cost_flops_per_us(target) / TILE_EFFICIENCY;
    double turns =
        (double)ceil_div(cost_batch(plan) * cut->bands * cut->slices, target->processors);
    double us = ceil(turns / 2) * BLOCK_US + turns * fmax(memory_us, tiles_us) +
                ceil(turns / 2) * fmin(memory_us, tiles_us);
    if (product->gives != GIVES_W)
        return us;
    return us + SUM_US + cost_of_traffic(target, result_bytes * (double)cost_batch(plan));
}

static Cut cut_into(const Plan *plan, const Product *product, int64_t lines, int64_t slices)
{
    BlockConv whole = conv_geometry(product);
    Cut cut = {{whole, product->gives, product->pool, 1, GRID_THREADS / WARP_THREADS},
               ceil_div(product->gives == GIVES_X ? whole.y.in : whole.y.out, lines),
               .slices = slices};
    cut.lead = narrow_to_band(&cut.share.conv.y, product->gives, lines);
    cut.share.pool.height = (int)lines;
    *(product->gives == GIVES_X ? &cut.share.conv.in : &cut.share.conv.out) /= slices;
    lay_out(&plan->target, &cut);
    bool fits = cut.bytes <= min64(MOST_SHARED_BYTES, plan->target.shared_bytes);
    cut.us = fits ? cost_of_cut(plan, product, &cut) : INFINITY;
    return cut;
}

/* The cheapest for a lowered product. Bands have an even height, in case a pool follows. */
static Cut choose_cut(const Plan *plan, const Product *product)
{
    Shape image = product->gives == GIVES_X ? product->shapes.x : product->shapes.y;
    int64_t unit = product->gives == GIVES_X ? product->window.stride[0] : 2;
    int64_t chunks = image.dim[2] / tiles_chunk(&plan->target);
    Cut best = {.us = INFINITY};
    for (int64_t bands = 1; bands <= image.dim[0]; bands += ceil_div(bands, 4)) {
        int64_t lines = image.dim[0] == 1 ? 1 : round_up(ceil_div(image.dim[0], bands), unit);
        for (int64_t slices = 1; slices <= ceil_div(image.dim[2], SQUARE); slices++) {
            Cut cut = chunks % slices ? best : cut_into(plan, product, lines, slices);
            if (cut.us < best.us)
                best = cut;
        }
    }
    return best;
}

static double cheapest_us(const Plan *plan, const Product *product, bool unfolded)
{
    Product wide = as_lowered(&plan->target, product, unfolded);
    return choose_cut(plan, &wide).us;
}

/* Patches spare the tensor cores the padding of a few channels. But here they pass through device
 * memory, which for large images costs more. The products that give y and w share them, and so
 * decide together. */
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

/* Each block leaves the gradient of its own band, as a row of shares. */
static Value add_filter_gradient(Lowerer *l, Node node, Product product)
{
    const Plan *plan = l->c->plan;
    Cut cut = choose_cut(plan, &product);
    Shape w = product.shapes.w;
    int64_t shares = cut.bands * tiles_filter_splits(&plan->target, &cut.share);
    node.shape = (Shape){true, 5, {shares, w.dim[0], w.dim[1], w.dim[2], w.dim[3]}};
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
    Cut cut = choose_cut(c->plan, &step->product);
    step->mapping.tiling.splits = tiles_filter_splits(&c->plan->target, &cut.share);
    tiles_map(c, &cut.share, true, &step->mapping);
    step->mapping.tiling.warps = step->mapping.threads / WARP_THREADS;
    step->mapping.threads = (int)(GRID_THREADS * cut.bands * cut.slices * c->plan->batch_size);
    return (int)cut.bytes;
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    const Product *product = &step->product;
    Cut cut = choose_cut(plan, product);
    Arena *arena = text->arena;
    text_printf(text,
                "conv_%sbands<Bands<%s, %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64
                ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %d>, %s>(thread, c.live",
                product->gives == GIVES_W ? "filter_" : "",
                conv_type(arena, &cut.share.conv, cut.pitches), product->shapes.x.dim[0],
                product->shapes.y.dim[0], cut.bands, cut.slices, cut.lead, cut.offsets[0],
                cut.offsets[1], step->mapping.tiling.warps,
                tiles_arguments(arena, &plan->target, &cut.share, &step->mapping));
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
