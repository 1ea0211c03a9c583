/* A convolution in a fused launch, by cuda/kernels/conv_bands.cuh. A block fetches a "band" of one
 * image's lines and the filters for a "slab" of the result's channels, and then works as a resident
 * block does. It is for narrow layers whose images are too large for one block, or too few for all
 * multiprocessors. The filters' gradient has a kernel of its own: see conv_gradient.h. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/mapping.h"
#include "compile/products/conv_gradient.h"
#include "ir/build.h"

#include <inttypes.h>
#include <math.h>

static const double BLOCK_US = 0.6; /* for its first operands to arrive */

/* How the product is divided among blocks. The result's lines are cut into `bands` and its channels
 * into `slabs`. */
typedef struct {
    BlockProduct block;
    int64_t bands, slabs;
    Tiling tiling;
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
static Product as_lowered(const Plan *plan, const Product *product)
{
    const Target *target = &plan->target;
    Product wide = pairs_pixels(target, product) ? in_pairs(target, *product) : *product;
    wide.shapes = product_shapes_padded(wide.shapes, target_chunk_elements(target));
    wide.unpools = lower_find_pool_gradient(plan, product) != NULL;
    return wide;
}

/* A signal is an image of one line. It lies in memory as one of a single column would, which can be
 * cut into bands. */
static BlockProduct upright(const Product *product)
{
    BlockProduct block = {conv_geometry(product), product->gives, product->pool, 1,
                          GRID_THREADS / WARP_THREADS};
    BlockConv flat = block.conv;
    if (flat.y.in > 1 || flat.y.out > 1 || flat.y.size > 1 || flat.y.padding)
        return block;
    block.conv.y = flat.x;
    block.conv.x = conv_pointwise(1);
    block.pool = (Pool){block.pool.wide, block.pool.tall, block.pool.width, block.pool.height};
    return block;
}

/* Narrows the y axis to a band of that many lines of the result. Returns Banding.lead. */
static int64_t narrow_to_band(ConvAxis *y, Gives gives, int64_t lines)
{
    if (gives != GIVES_X) {
        int lead = y->padding;
        *y = band_axis(*y, lines);
        return lead;
    }
    int reach = (y->size - 1) * y->dilation;
    int lead = (int)max64(0, reach - y->padding) / y->stride;
    y->padding += lead * y->stride;
    y->in = lines;
    y->out = (lines - 1 + y->padding) / y->stride + 1;
    return lead;
}

/* Places the operands after the zeros. Copies to whole cache lines are quicker. */
static void lay_out(const Target *target, Banding *banding)
{
    const BlockConv *conv = &banding->block.conv;
    int64_t size = target_operand_bytes(target);
    int64_t lengths[3];
    int64_t counts[3];
    lengths[GIVES_X] = conv->in;
    lengths[GIVES_Y] = conv->out;
    lengths[GIVES_W] = conv->in * conv->y.size * conv->x.size;
    counts[GIVES_X] = conv->y.in * conv->x.in;
    counts[GIVES_Y] = conv->y.out * conv->x.out;
    counts[GIVES_W] = conv->out;
    for (int i = 0; i < 3; i++)
        banding->pitches[i] = tiles_pitch(target, lengths[i]);
    banding->bytes = ZERO_LEAD_BYTES + max64(conv->in, conv->out) * size + ACCESS_BYTES;
    for (int i = 0; i < 2; i++) {
        Gives operand = contraction_operand(banding->block.gives, i);
        banding->offsets[i] = banding->bytes = round_up(banding->bytes, SWIZZLE_LINE_BYTES);
        banding->bytes += counts[operand] * banding->pitches[operand] * size;
    }
}

/* Chooses the tiles too. Two blocks share a multiprocessor, but they keep in step, so little of
 * their traffic goes on while either computes. */
static double cost_of_banding(const Plan *plan, const Product *product, Banding *banding)
{
    const Target *target = &plan->target;
    double result_bytes =
        cost_operand_bytes(target, contraction_shape(product->shapes, product->gives));
    double own_bytes = result_bytes / (double)(banding->bands * banding->slabs);
    double turns =
        (double)ceil_div(cost_batch(plan) * banding->bands * banding->slabs, target->processors);
    double tiles_us = tiles_choose_for_grid(target, &banding->block, turns == 1, &banding->tiling);
    double memory_us = ((double)banding->bytes + own_bytes) / L2_BYTES_PER_US;
    return ceil(turns / 2) * (BLOCK_US + fmin(memory_us, tiles_us)) +
           turns * fmax(memory_us, tiles_us);
}

static int64_t result_lines(const BlockProduct *whole)
{
    return whole->gives == GIVES_X ? whole->conv.y.in : whole->conv.y.out;
}

static Banding make_banding(const Plan *plan, const Product *product, int64_t lines, int64_t slabs)
{
    Banding banding = {upright(product), .slabs = slabs};
    banding.bands = ceil_div(result_lines(&banding.block), lines);
    banding.lead = narrow_to_band(&banding.block.conv.y, product->gives, lines);
    banding.block.pool.height = (int)lines;
    *(product->gives == GIVES_X ? &banding.block.conv.in : &banding.block.conv.out) /= slabs;
    lay_out(&plan->target, &banding);
    if (banding.bytes > band_room(&plan->target))
        return (Banding){.us = INFINITY};
    banding.us = cost_of_banding(plan, product, &banding);
    banding.bytes = max64(banding.bytes, tiles_split_bytes(&banding.block, &banding.tiling));
    if (banding.bytes > band_room(&plan->target))
        banding.us = INFINITY;
    return banding;
}

/* The cheapest for a lowered product that gives y or x. Bands have an even height, in case a pool
 * follows. */
static Banding choose_banding(const Plan *plan, const Product *product)
{
    BlockProduct whole = upright(product);
    int64_t height = result_lines(&whole);
    int64_t channels = shape_channels(contraction_shape(product->shapes, product->gives));
    int64_t unit = product->gives == GIVES_X ? whole.conv.y.stride : 2;
    int64_t chunks = channels / target_chunk_elements(&plan->target);
    Banding best = {.us = INFINITY};
    for (int64_t bands = 1; bands <= height; bands += ceil_div(bands, 4)) {
        int64_t lines = height == 1 ? 1 : round_up(ceil_div(height, bands), unit);
        for (int64_t slabs = 1; slabs <= ceil_div(channels, SQUARE); slabs++) {
            Banding banding = chunks % slabs ? best : make_banding(plan, product, lines, slabs);
            if (banding.us < best.us)
                best = banding;
        }
    }
    return best;
}

static Paneling choose_paneling(const Plan *plan, const Product *product)
{
    return conv_gradient_choose(plan, upright(product).conv, product->unpools);
}

static double cost(const Plan *plan, const Product *product)
{
    Product wide = as_lowered(plan, product);
    return BREAK_US + (wide.gives == GIVES_W ? choose_paneling(plan, &wide).us
                                             : choose_banding(plan, &wide).us);
}

static const char *refusal(const Plan *plan, const Product *product)
{
    return isinf(cost(plan, product))
               ? "its filters and a few lines of its image do not fit in a block"
               : NULL;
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

/* Whether the product gives the filters' gradient, and that of x goes to another implementation. dy
 * is then stored whole for that one. The two are neighbours in the graph. */
static bool shares_whole_dy(const Plan *plan, const Product *product)
{
    enum { NEIGHBOURS = 4 };
    const Graph *g = plan->graph;
    Product other = *product;
    other.gives = GIVES_X;
    Value dy = graph_node(g, product->source)->in[1];
    for (other.source = dy; product->gives == GIVES_W &&
                            other.source < min64(product->source + NEIGHBOURS, g->nodes.count);
         other.source++) {
        const Node *node = graph_node(g, other.source);
        if (node->op == OP_CONV && node->as.contraction.gives == GIVES_X && node->in[0] == dy)
            return implementation_choose(plan, &other, false).implementation->runs ==
                   RUNS_IN_LIBRARY;
    }
    return false;
}

static Value lower(Lowerer *l, Node node, Product product)
{
    const Plan *plan = l->c->plan;
    Shape result = node.shape;
    bool pairs = pairs_pixels(&plan->target, &product);
    int added_taps = product.window.padding[1] % 2;
    bool has_whole_dy = lower_find_pool_gradient(plan, &product) && shares_whole_dy(plan, &product);
    product = as_lowered(plan, &product);
    product.unpools &= !has_whole_dy;
    if (pairs)
        lower_pairs(l, &node, &product, added_taps);
    else
        lower_operands(l, &node, &product);
    if (product.unpools)
        lower_pool_gradient(l, &node, &product);
    if (product.gives == GIVES_Y && l->pools[product.source])
        return tiles_add_pooled(l, node, product, result);
    if (product.gives != GIVES_W)
        return lower_cropped(l, lower_add_product(l, node, product, lower_operand_storage(l)),
                             result);
    Value filters = lower_partial_sums(l, node, product, choose_paneling(plan, &product).groups);
    if (pairs)
        filters = ir_slice(l->g, ir_reshape(l->g, filters, unpaired(product.shapes.w)), 2,
                           added_taps, added_taps + result.dim[2]);
    return lower_cropped(l, filters, result);
}

static int map(Compiler *c, Step *step, int threads)
{
    (void)threads;
    if (step->product.gives == GIVES_W) {
        Paneling paneling = choose_paneling(c->plan, &step->product);
        step->mapping.tiling = paneling.tiling;
        step->mapping.lanes = 4;
        step->mapping.threads = (int)(GRID_THREADS * paneling.groups * paneling.slabs);
        return (int)paneling.bytes;
    }
    Banding banding = choose_banding(c->plan, &step->product);
    step->mapping.tiling = banding.tiling;
    tiles_map_chosen(&c->plan->target, &banding.block, true, &step->mapping);
    step->mapping.tiling.warps = step->mapping.threads / WARP_THREADS;
    step->mapping.threads =
        (int)(GRID_THREADS * banding.bands * banding.slabs * c->plan->batch_size);
    return (int)banding.bytes;
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    const Product *product = &step->product;
    if (product->gives == GIVES_W) {
        Paneling paneling = choose_paneling(plan, product);
        conv_gradient_call(text, &plan->target, &paneling);
        return;
    }
    Banding banding = choose_banding(plan, product);
    ConvAxis whole = upright(product).conv.y;
    Arena *arena = text->arena;
    text_printf(text,
                "conv_bands<Bands<%s, %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64
                ", %" PRId64 ", %" PRId64 ", %d, %d>, %s, %d>(thread, c.live",
                conv_type(arena, &banding.block.conv, banding.pitches), whole.in, whole.out,
                banding.bands, banding.slabs, banding.lead, banding.offsets[0], banding.offsets[1],
                step->mapping.tiling.warps, step->mapping.tiling.splits,
                tiles_arguments(arena, &plan->target, &banding.block, &step->mapping),
                step_reads_weights_early(plan, step));
}

const Implementation banded_conv_implementation = {
    "banded convolution",    RUNS_IN_GRID,         .resident = true,   .handles = handles,
    .refusal = refusal,      .cost = cost,         .lower = lower,     .takes_epilogue = true,
    .defers_stores = true,   .waits_itself = true, .may_unpool = true, .needs_all_registers = true,
    .code_size = 12,         .map = map,           .call = call,       .registers = MOST_REGISTERS,
    .breaks_launches = true,
};
