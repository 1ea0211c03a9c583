#include "compile/products/tiles.h"

#include "base/numbers.h"
#include "compile/gpu/mapping.h"

#include <inttypes.h>

enum {
    MOST_PATCH_TERMS = 32, /* a convolution with larger patches is not unfolded */
    LONG_SUM_STEPS = 400,  /* of the tensor cores, over all of a block's tiles */
};

bool tiles_prefer_patches(const Target *target, const Product *product)
{
    if (product->op != OP_CONV || product->gives == GIVES_X)
        return false;
    int64_t channels = product->shapes.x.dim[2];
    int64_t patch = shape_span(product->shapes.w, 1, 3);
    return channels < target_chunk_elements(target) && patch > channels &&
           patch <= MOST_PATCH_TERMS;
}

static int64_t taps_of(const BlockConv *conv)
{
    return (int64_t)conv->y.size * conv->x.size;
}

static int64_t result_channels(const BlockProduct *block)
{
    return block->gives == GIVES_X ? block->conv.in : block->conv.out;
}

/* Under a stride, a tile of x's gradient has only pixels whose coordinates leave the same
 * remainders (see StridedRows). This is how many pairs of remainders there are. */
static int64_t remainders_of(const BlockProduct *block)
{
    return block->gives == GIVES_X ? (int64_t)block->conv.y.stride * block->conv.x.stride : 1;
}

double tiles_flops(const BlockProduct *block)
{
    const BlockConv *conv = &block->conv;
    int64_t terms =
        taps_of(conv) * (block->gives == GIVES_X ? conv->out : conv->in) / remainders_of(block);
    return 2 * (double)round_up(resident_conv_pixels(conv, block->gives), SQUARE) *
           (double)(round_up(result_channels(block), SQUARE) * round_up(terms, SQUARE));
}

Value tiles_add_pooled(Lowerer *l, Node node, Product product, Shape y)
{
    const Node *pool = l->pools[product.source];
    const int *size = pool->as.window.size;
    product.pool = (Pool){size[0], size[1], (int)y.dim[0], (int)y.dim[1]};
    for (int axis = 0; axis < 2; axis++)
        node.shape.dim[axis] = pool->shape.dim[axis];
    Value largest = lower_add_product(l, node, product, lower_operand_storage(l));
    Node winner = {OP_RESULT, {largest}, node.shape, .storage = STORAGE_U8, .as.result = 1};
    l->winners[product.source] = lower_cropped(l, graph_add(l->g, winner), pool->shape);
    return lower_cropped(l, largest, pool->shape);
}

/* The tiles of a filter's gradient. One step of the tensor cores sums over a patch of y's pixels
 * that is `width` wide, and the patches across an image make a band. */
typedef struct {
    int down, across, width;
    int64_t tiles, bands, steps;
} FilterTiles;

static FilterTiles filter_tiles(const Target *target, const BlockProduct *block)
{
    const BlockConv *conv = &block->conv;
    int64_t length = taps_of(conv) * conv->in;
    int64_t rows = ceil_div(conv->out, 2 * (int64_t)SQUARE);
    FilterTiles f = {conv->out > SQUARE ? 2 : 1,
                     rows * ceil_div(length, 2 * (int64_t)SQUARE) >= RESIDENT_WARPS / 2 ? 2 : 1,
                     .steps = INT64_MAX};
    f.tiles = rows * ceil_div(length, (int64_t)SQUARE * f.across);
    /* A narrower patch reads several lines at once, which may share banks. So it is taken only if
     * it saves an eighth of the steps. */
    int terms = 2 * target_chunk_elements(target);
    for (int width = terms; width > 0; width /= 2) {
        int64_t bands = conv->images * ceil_div(conv->y.out, terms / width);
        int64_t steps = bands * ceil_div(conv->x.out, width);
        if (steps + (width < 8 ? steps / 8 : 0) < f.steps || conv->x.out == 1) {
            f.width = width;
            f.bands = bands;
            f.steps = steps;
        }
    }
    return f;
}

int tiles_filter_splits(const Target *target, const BlockProduct *block)
{
    FilterTiles f = filter_tiles(target, block);
    if (3 * f.tiles > block->warps || f.steps <= 8)
        return 1;
    int64_t splits = min64(block->warps / f.tiles, ceil_div(f.steps, 4));
    return (int)ceil_div(f.bands, max64(1, ceil_div(f.bands, max64(1, splits))));
}

/* The squares that hold the taps of eight windows, which one tile must have together. */
static int window_squares(Pool pool)
{
    return (int)max64(1, pool.tall * pool.wide / 2);
}

/* Whether each tile skips the taps that miss all its pixels. It cannot if the filters stream, since
 * their ring passes through every tap. */
static bool skips_taps(const BlockProduct *block, const Tiling *tiling)
{
    return remainders_of(block) > 1 && !tiling->stages;
}

/* The squares down the result; with skips_taps, those of one pair of remainders. */
static int64_t squares_down(const BlockProduct *block, const Tiling *tiling)
{
    const BlockConv *conv = &block->conv;
    Pool pool = block->pool;
    if (skips_taps(block, tiling))
        return ceil_div(conv->images * ceil_div(conv->y.in, conv->y.stride) *
                            ceil_div(conv->x.in, conv->x.stride),
                        SQUARE);
    if (!pool.tall)
        return ceil_div(resident_conv_pixels(&block->conv, block->gives), SQUARE);
    int64_t windows = (int64_t)block->rows * (pool.height / pool.tall) * (pool.width / pool.wide);
    return ceil_div(windows, SQUARE / 2) * window_squares(pool);
}

/* Sets the tiling's `down` and `across`, for a result of `rows` by `columns` squares. */
static void choose_tile(const Compiler *c, const BlockProduct *block, int64_t rows, int64_t columns,
                        Tiling *tiling)
{
    int most_squares = 4 * c->registers / USUAL_REGISTERS;
    int unit = window_squares(block->pool);
    if (tiling->stages) {
        /* Each warp streams its own columns, so as few as possible should have the same ones. */
        tiling->across = block->gives == GIVES_X && columns >= block->warps ? 2 : 1;
        tiling->down = (int)ceil_div(rows, ceil_div(rows, most_squares / tiling->across));
    } else {
        /* Larger tiles read shared memory less often, but leave fewer warps with any work. */
        tiling->across = columns > 1 && rows / unit * ceil_div(columns, 2) >= 4 ? 2 : 1;
        int64_t tiles = rows * ceil_div(columns, tiling->across);
        tiling->down = (int)clamp64(tiles / 6, 1, 4 / tiling->across);
        /* A long sum for x's gradient runs beside the filter's gradient, and together they are
         * bound by shared memory. So it takes taller tiles. */
        int64_t steps =
            taps_of(&block->conv) * block->conv.out / target_chunk_elements(&c->plan->target) / 2;
        if (block->gives == GIVES_X && tiles >= 8 && tiles * steps >= LONG_SUM_STEPS)
            tiling->down = (int)max64(tiling->down, 2);
        if (tiles >= 8 * (int64_t)most_squares / tiling->across)
            tiling->down = most_squares / tiling->across;
    }
    /* Each row of squares also takes a register for each tap's address. */
    if (c->registers == USUAL_REGISTERS && taps_of(&block->conv) > 1 && !tiling->stages)
        tiling->down = (int)min64(tiling->down, 2);
    tiling->down = (int)round_up(tiling->down, unit);
}

void tiles_map(const Compiler *c, const BlockProduct *block, bool to_memory, Mapping *mapping)
{
    const Target *target = &c->plan->target;
    Tiling *tiling = &mapping->tiling;
    if (block->gives == GIVES_W) {
        FilterTiles f = filter_tiles(target, block);
        tiling->down = f.down;
        tiling->across = f.across;
        mapping->lanes = 4;
        mapping->threads = (int)(WARP_THREADS * tiling->splits * f.tiles);
        return;
    }
    int64_t rows = squares_down(block, tiling);
    int64_t kinds = skips_taps(block, tiling) ? remainders_of(block) : 1;
    int64_t columns = ceil_div(result_channels(block), SQUARE);
    choose_tile(c, block, kinds * rows, columns, tiling);
    if (kinds > 1)
        tiling->down = (int)min64(tiling->down, rows);
    /* In tf32, a lane of x's gradient has four neighbouring sums anyway. In bf16 lanes trade sums
     * to get four, which pays only in device memory, where they then write whole sectors. */
    bool fours = target->precision == PRECISION_BF16 ? to_memory : block->gives == GIVES_X;
    mapping->lanes = fours && !block->pool.tall ? 4 : 2;
    mapping->threads = (int)(WARP_THREADS * kinds * ceil_div(columns, tiling->across) *
                             ceil_div(rows, tiling->down));
}

/* The type in cuda/kernels/tile_rows.cuh. */
static const char *rows_type(Arena *arena, const BlockProduct *block, const Tiling *tiling)
{
    Pool pool = block->pool;
    if (skips_taps(block, tiling))
        return arena_format(arena, "StridedRows<%s, %d, %" PRId64 ">",
                            conv_type(arena, &block->conv, (const int64_t[3]){0}), block->rows,
                            round_up(squares_down(block, tiling), tiling->down));
    if (!pool.tall)
        return arena_format(arena, "PixelRows<%d, %" PRId64 ", %" PRId64 ">", block->rows,
                            resident_conv_pixels(&block->conv, block->gives),
                            result_channels(block));
    return arena_format(arena, "PooledRows<%d, %d, %d, %" PRId64 ", %d, %d>", block->rows,
                        pool.height, pool.width, result_channels(block), pool.tall, pool.wide);
}

const char *tiles_arguments(Arena *arena, const Target *target, const BlockProduct *block,
                            const Mapping *mapping)
{
    const Tiling *t = &mapping->tiling;
    if (block->gives == GIVES_W)
        return arena_format(arena, "%d, %d, %d, %d", t->splits, t->down, t->across,
                            filter_tiles(target, block).width);
    return arena_format(arena, "%s, %s, %d, %d, %d", rows_type(arena, block, t),
                        block->gives == GIVES_X ? "true" : "false", t->down, t->across,
                        mapping->lanes);
}
