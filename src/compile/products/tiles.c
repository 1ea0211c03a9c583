#include "compile/products/tiles.h"

#include "base/numbers.h"
#include "compile/gpu/mapping.h"

#include <inttypes.h>
#include <math.h>

enum {
    LONG_SUM_STEPS = 400,  /* of the tensor cores, over all of a block's tiles */
    MOST_GRID_SQUARES = 8, /* of a tile, where a thread has the most registers */
    MOST_GRID_ACROSS = 4,
    STAGE_CHANNELS = 32, /* that make whole stages of streamed filters, in any precision */
};

/* Besides its steps, a tile runs so many instructions: for each tap of each row of squares, for
 * each square's epilogue, and once. */
static const double ADDRESS_INSTRS = 8, EPILOGUE_INSTRS = 40, TILE_INSTRS = 100;
static const double INSTR_US = 0.0005;
static const double LONE_WARP_FACTOR = 1.5; /* on a tile's time, if no other warp hides its waits */

/* To add up a split sum: for the barriers, and for each square of each split. */
static const double GATHER_US = 0.1, GATHER_SQUARE_US = 0.01;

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

int64_t tiles_pitch(const Target *target, int64_t length)
{
    int chunk = target_chunk_elements(target);
    return (length / chunk | 1) * chunk;
}

/* A narrower patch reads several lines at once, which may share banks. So it is taken only if it
 * saves an eighth of the steps. */
int tiles_step_width(const Target *target, const BlockConv *conv)
{
    int terms = 2 * target_chunk_elements(target);
    int best = terms;
    int64_t fewest = INT64_MAX;
    for (int width = terms; width > 0; width /= 2) {
        int64_t steps =
            conv->images * ceil_div(conv->y.out, terms / width) * ceil_div(conv->x.out, width);
        if (steps + (width < 8 ? steps / 8 : 0) < fewest || conv->x.out == 1) {
            best = width;
            fewest = steps;
        }
    }
    return best;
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
                     .width = tiles_step_width(target, conv)};
    f.tiles = rows * ceil_div(length, (int64_t)SQUARE * f.across);
    f.bands = conv->images * ceil_div(conv->y.out, 2 * target_chunk_elements(target) / f.width);
    f.steps = f.bands * ceil_div(conv->x.out, f.width);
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

/* Whether each tile skips the taps that miss all its pixels. Filters that stream need a bit of one
 * word for each tap, and whole stages of their ring. */
static bool skips_taps(const BlockProduct *block, const Tiling *tiling)
{
    return remainders_of(block) > 1 && (!tiling->stages || (taps_of(&block->conv) <= WARP_THREADS &&
                                                            block->conv.out % STAGE_CHANNELS == 0));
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

static int most_tile_squares(const Compiler *c)
{
    return 4 * c->registers / USUAL_REGISTERS;
}

/* Sets the tiling's `down` and `across`, for a result of `rows` by `columns` squares whose filters
 * lie in shared memory. */
static void choose_tile(const Compiler *c, const BlockProduct *block, int64_t rows, int64_t columns,
                        Tiling *tiling)
{
    int most_squares = most_tile_squares(c);
    int unit = window_squares(block->pool);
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
    /* Each row of squares also takes a register for each tap's address. */
    if (c->registers == USUAL_REGISTERS && taps_of(&block->conv) > 1)
        tiling->down = (int)min64(tiling->down, 2);
    tiling->down = (int)round_up(tiling->down, unit);
}

static int64_t kinds_of_tile(const BlockProduct *block, const Tiling *tiling)
{
    return skips_taps(block, tiling) ? remainders_of(block) : 1;
}

static int64_t squares_across(const BlockProduct *block)
{
    return ceil_div(result_channels(block), SQUARE);
}

static int64_t count_tiles(const BlockProduct *block, const Tiling *tiling)
{
    return kinds_of_tile(block, tiling) * ceil_div(squares_across(block), tiling->across) *
           ceil_div(squares_down(block, tiling), tiling->down);
}

/* A block is bound by its tensor cores, by shared memory, or by the warp that has the most tiles.
 */
static double cost_of_tiles(const Target *target, const BlockProduct *block, bool alone, Tiling t)
{
    const BlockConv *conv = &block->conv;
    double taps = (double)ceil_div(taps_of(conv), t.splits) / (double)remainders_of(block);
    double steps = taps * (double)(block->gives == GIVES_X ? conv->out : conv->in) /
                   (2 * target_chunk_elements(target));
    int squares = t.down * t.across;
    int loads = t.down + t.across;
    double instrs = steps * (loads * (target->precision == PRECISION_TF32 ? 5 : 1) + 2 * squares) +
                    ADDRESS_INSTRS * taps * t.down + EPILOGUE_INSTRS * squares + TILE_INSTRS;
    double products_us = steps * squares * SQUARE_PRODUCT_US * exp2(target->tensor_lag);
    double tile_us =
        fmax(products_us, instrs * INSTR_US) + fmin(products_us, instrs * INSTR_US) / 3;
    int together = alone ? 1 : 2;
    int64_t tiles = count_tiles(block, &t) * t.splits;
    double busy_us = fmax((double)ceil_div(together * tiles, WARP_SCHEDULERS) * tile_us,
                          (double)(together * tiles) * steps * loads * SQUARE_LOAD_US);
    double longest_us = (double)ceil_div(tiles, block->warps) * tile_us * LONE_WARP_FACTOR;
    double gather_us = t.splits > 1 ? GATHER_US + t.splits * squares * GATHER_SQUARE_US : 0;
    return (fmax(busy_us, longest_us) + fmin(busy_us, longest_us) / 4 + gather_us) / together;
}

/* As choose_tile, for filters that stream. Each warp reads its own columns, so as few as possible
 * should have the same ones. */
static void choose_streaming_tile(const Compiler *c, const BlockProduct *block, Tiling *tiling)
{
    int64_t rows = squares_down(block, tiling);
    tiling->across = block->gives == GIVES_X && squares_across(block) >= block->warps ? 2 : 1;
    int64_t tiles = ceil_div(rows, most_tile_squares(c) / tiling->across);
    tiling->down = (int)round_up(ceil_div(rows, tiles), window_squares(block->pool));
}

/* Among how many warps to split each tile's taps, so that none is idle. A split has whole steps of
 * the tensor cores. */
static int count_splits(const Target *target, const BlockProduct *block, const Tiling *tiling)
{
    int64_t channels = block->gives == GIVES_X ? block->conv.out : block->conv.in;
    int64_t most = block->warps / count_tiles(block, tiling);
    if (most < 2 || remainders_of(block) > 1 ||
        channels % (2 * (int64_t)target_chunk_elements(target)))
        return 1;
    return (int)ceil_div(taps_of(&block->conv), ceil_div(taps_of(&block->conv), most));
}

int64_t tiling_split_bytes(const Tiling *tiling, int64_t tiles)
{
    return tiles * (tiling->splits - 1) * tiling->down * tiling->across * SQUARE_BYTES;
}

int64_t tiles_split_bytes(const BlockProduct *block, const Tiling *tiling)
{
    return tiling_split_bytes(tiling, count_tiles(block, tiling));
}

double tiles_choose_for_grid(const Target *target, const BlockProduct *block, bool alone,
                             Tiling *tiling)
{
    int unit = window_squares(block->pool);
    double least = INFINITY;
    for (Tiling t = {.across = 1}; t.across <= min64(squares_across(block), MOST_GRID_ACROSS);
         t.across++) {
        for (t.down = unit;
             t.down * t.across <= MOST_GRID_SQUARES && t.down < squares_down(block, &t) + unit;
             t.down += unit) {
            const int splits[] = {1, count_splits(target, block, &t)};
            for (int i = 0; i < 1 + (splits[1] > 1); i++) {
                t.splits = splits[i];
                double us = cost_of_tiles(target, block, alone, t);
                if (us < least) {
                    least = us;
                    *tiling = t;
                }
            }
        }
    }
    return least;
}

void tiles_map_chosen(const Target *target, const BlockProduct *block, bool to_memory,
                      Mapping *mapping)
{
    /* In tf32, a lane of x's gradient has four neighbouring sums anyway. In bf16 lanes trade sums
     * to get four, which pays only in device memory, where they then write whole sectors. */
    bool fours = target->precision == PRECISION_BF16 ? to_memory : block->gives == GIVES_X;
    mapping->lanes = fours && !block->pool.tall ? 4 : 2;
    mapping->threads = (int)(WARP_THREADS * count_tiles(block, &mapping->tiling));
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
    int64_t kinds = kinds_of_tile(block, tiling);
    if (tiling->stages)
        choose_streaming_tile(c, block, tiling);
    else
        choose_tile(c, block, kinds * rows, squares_across(block), tiling);
    if (kinds > 1)
        tiling->down = (int)min64(tiling->down, rows);
    tiles_map_chosen(target, block, to_memory, mapping);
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
