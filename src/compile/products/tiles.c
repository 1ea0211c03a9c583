#include "compile/products/tiles.h"

#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/mapping.h"

#include <inttypes.h>

enum { MOST_PATCH_TERMS = 32, LONG_SUM_STEPS = 400 };

int tiles_chunk(const Target *target)
{
    return ACCESS_BYTES / (int)cost_operand_bytes(target, (Shape){0});
}

bool tiles_prefer_patches(const Target *target, const Product *product)
{
    if (product->op != OP_CONV || product->gives == GIVES_X)
        return false;
    int64_t channels = product->shapes.x.dim[2];
    int64_t patch = shape_span(product->shapes.w, 1, 3);
    return channels < tiles_chunk(target) && patch > channels && patch <= MOST_PATCH_TERMS;
}

static int64_t taps_of(const BlockConv *conv)
{
    return (int64_t)conv->y.size * conv->x.size;
}

static int64_t result_channels(const BlockShare *share)
{
    return share->gives == GIVES_X ? share->conv.in : share->conv.out;
}

/* The kinds of pixel, by their remainders, that the tiles keep apart: see StridedRows. */
static int64_t remainders_of(const BlockShare *share)
{
    return share->gives == GIVES_X ? (int64_t)share->conv.y.stride * share->conv.x.stride : 1;
}

double tiles_flops(const BlockShare *share)
{
    const BlockConv *conv = &share->conv;
    int64_t terms =
        taps_of(conv) * (share->gives == GIVES_X ? conv->out : conv->in) / remainders_of(share);
    return 2 * (double)round_up(resident_conv_pixels(conv, share->gives), SQUARE) *
           (double)(round_up(result_channels(share), SQUARE) * round_up(terms, SQUARE));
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

/* The tiles of a filter's gradient. Each of its steps takes a patch of pixels that is `width` wide.
 */
typedef struct {
    int down, across, width;
    int64_t tiles, bands, steps;
} FilterTiles;

static FilterTiles filter_tiles(const Target *target, const BlockShare *share)
{
    const BlockConv *conv = &share->conv;
    int64_t length = taps_of(conv) * conv->in;
    int64_t rows = ceil_div(conv->out, 2 * (int64_t)SQUARE);
    FilterTiles f = {conv->out > SQUARE ? 2 : 1,
                     rows * ceil_div(length, 2 * (int64_t)SQUARE) >= RESIDENT_WARPS / 2 ? 2 : 1,
                     .steps = INT64_MAX};
    f.tiles = rows * ceil_div(length, (int64_t)SQUARE * f.across);
    /* A narrower patch reads several lines at once, which may share banks, so it must save steps.
     */
    int terms = 2 * tiles_chunk(target);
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

int tiles_filter_splits(const Target *target, const BlockShare *share)
{
    FilterTiles f = filter_tiles(target, share);
    if (3 * f.tiles > share->warps || f.steps <= 8)
        return 1;
    int64_t splits = min64(share->warps / f.tiles, ceil_div(f.steps, 4));
    return (int)ceil_div(f.bands, max64(1, ceil_div(f.bands, max64(1, splits))));
}

/* The squares that hold the taps of eight windows, which one tile must have together. */
static int window_squares(Pool pool)
{
    return (int)max64(1, pool.tall * pool.wide / 2);
}

/* A ring of streamed filters passes through every tap. */
static bool skips_taps(const BlockShare *share, const Tiling *tiling)
{
    return remainders_of(share) > 1 && !tiling->stages;
}

/* With skips_taps, those of one pair of remainders. */
static int64_t squares_down(const BlockShare *share, const Tiling *tiling)
{
    const BlockConv *conv = &share->conv;
    Pool pool = share->pool;
    if (skips_taps(share, tiling))
        return ceil_div(conv->images * ceil_div(conv->y.in, conv->y.stride) *
                            ceil_div(conv->x.in, conv->x.stride),
                        SQUARE);
    if (!pool.tall)
        return ceil_div(resident_conv_pixels(&share->conv, share->gives), SQUARE);
    int64_t windows = (int64_t)share->rows * (pool.height / pool.tall) * (pool.width / pool.wide);
    return ceil_div(windows, SQUARE / 2) * window_squares(pool);
}

/* For a result of that many squares. */
static void choose_tile(const Compiler *c, const BlockShare *share, int64_t rows, int64_t columns,
                        Tiling *tiling)
{
    int most_squares = 4 * c->registers / USUAL_REGISTERS;
    int unit = window_squares(share->pool);
    if (tiling->stages) {
        /* Each warp streams its own columns, so as few as possible should have the same ones. */
        tiling->across = share->gives == GIVES_X && columns >= share->warps ? 2 : 1;
        tiling->down = (int)ceil_div(rows, ceil_div(rows, most_squares / tiling->across));
    } else {
        /* Larger tiles read shared memory less often, which pays until only a few warps have one.
         */
        tiling->across = columns > 1 && rows / unit * ceil_div(columns, 2) >= 4 ? 2 : 1;
        int64_t tiles = rows * ceil_div(columns, tiling->across);
        tiling->down = (int)clamp64(tiles / 6, 1, 4 / tiling->across);
        /* A long sum beside the filter's gradient is bound by shared memory, which they both read.
         */
        int64_t steps = taps_of(&share->conv) * share->conv.out / tiles_chunk(&c->plan->target) / 2;
        if (share->gives == GIVES_X && tiles >= 8 && tiles * steps >= LONG_SUM_STEPS)
            tiling->down = (int)max64(tiling->down, 2);
        if (tiles >= 8 * (int64_t)most_squares / tiling->across)
            tiling->down = most_squares / tiling->across;
    }
    /* Each row of squares also takes a register for each tap's address. */
    if (c->registers == USUAL_REGISTERS && taps_of(&share->conv) > 1 && !tiling->stages)
        tiling->down = (int)min64(tiling->down, 2);
    tiling->down = (int)round_up(tiling->down, unit);
}

void tiles_map(const Compiler *c, const BlockShare *share, bool to_memory, Mapping *mapping)
{
    const Target *target = &c->plan->target;
    Tiling *tiling = &mapping->tiling;
    if (share->gives == GIVES_W) {
        FilterTiles f = filter_tiles(target, share);
        tiling->down = f.down;
        tiling->across = f.across;
        mapping->lanes = 4;
        mapping->threads = (int)(WARP_THREADS * tiling->splits * f.tiles);
        return;
    }
    int64_t rows = squares_down(share, tiling);
    int64_t kinds = skips_taps(share, tiling) ? remainders_of(share) : 1;
    int64_t columns = ceil_div(result_channels(share), SQUARE);
    choose_tile(c, share, kinds * rows, columns, tiling);
    if (kinds > 1)
        tiling->down = (int)min64(tiling->down, rows);
    /* Fours come without a trade in tf32's gradient, and else are for whole sectors of bf16. */
    bool fours = target->precision == PRECISION_BF16 ? to_memory : share->gives == GIVES_X;
    mapping->lanes = fours && !share->pool.tall ? 4 : 2;
    mapping->threads = (int)(WARP_THREADS * kinds * ceil_div(columns, tiling->across) *
                             ceil_div(rows, tiling->down));
}

/* The type in cuda/kernels/tile_rows.cuh. */
static const char *rows_type(Arena *arena, const BlockShare *share, const Tiling *tiling)
{
    Pool pool = share->pool;
    if (skips_taps(share, tiling))
        return arena_format(arena, "StridedRows<%s, %d, %" PRId64 ">",
                            conv_type(arena, &share->conv, (const int64_t[3]){0}), share->rows,
                            round_up(squares_down(share, tiling), tiling->down));
    if (!pool.tall)
        return arena_format(arena, "PixelRows<%d, %" PRId64 ", %" PRId64 ">", share->rows,
                            resident_conv_pixels(&share->conv, share->gives),
                            result_channels(share));
    return arena_format(arena, "PooledRows<%d, %d, %d, %" PRId64 ", %d, %d>", share->rows,
                        pool.height, pool.width, result_channels(share), pool.tall, pool.wide);
}

const char *tiles_arguments(Arena *arena, const Target *target, const BlockShare *share,
                            const Mapping *mapping)
{
    const Tiling *t = &mapping->tiling;
    if (share->gives == GIVES_W)
        return arena_format(arena, "%d, %d, %d, %d", t->splits, t->down, t->across,
                            filter_tiles(target, share).width);
    return arena_format(arena, "%s, %s, %d, %d, %d", rows_type(arena, share, t),
                        share->gives == GIVES_X ? "true" : "false", t->down, t->across,
                        mapping->lanes);
}
