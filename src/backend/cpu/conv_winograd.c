/* A 3x3 convolution of stride 1 by Winograd's F(2x2, 3x3), which takes 16 multiplications for a
 * tile of 2x2 outputs where the direct way takes 36. Larger tiles would save more, but round worse.
 *
 * Each filter, and the 4x4 inputs of each tile, are transformed to 16 planes. In each plane the
 * convolution is one matrix product, of tiles by channels, and a last transform takes the 16
 * products to the tile's outputs. The gradient by the input is the same with the filters turned
 * round. For the gradient by the filters, the products sum over the tiles instead. */
#include "backend/cpu/conv.h"

#include "base/numbers.h"

#include <string.h>

enum {
    PLANES = 16,
    TAPS = 9,
    LEAST_CHANNELS = 16, /* with fewer, the transforms cost what the products save */
    LEAST_TILES = 96,    /* in a batch, to pay for transforming the filters */
    BLOCK_TILES = 96,    /* the most that are transformed at once */
};

/* The transformed filters, and a shard's sums of their gradient, are
 * [panel][plane][source channel][panel_width]. */
typedef struct {
    Gives gives;
    Image source, target;  /* x and y, but dy and dx for the gradient by the input */
    int64_t top, left;     /* the source's padding */
    int64_t across, tiles; /* in a line of the target, and in all of it */
    int64_t panel_width, panels, plane_floats;
    int64_t source_pitch, target_pitch; /* of a tile's channels within a plane of a block */
    int64_t source_plane, target_plane; /* the floats in a plane of a block */
    float *zeros;                       /* a pixel of padding */
    /* For Multiply: i, and i times each pitch and the panel's width. */
    const int64_t *ones, *source_rows, *target_rows, *panel_rows;
    int64_t *source_pixels, *target_pixels; /* as Tiles.offsets, for a chunk */
} Winograd;

/* Some consecutive tiles of a chunk, and their planes in the workspace. */
typedef struct {
    int64_t first, count;
    float *source, *target;
    float *discarded; /* a pixel, for outputs that lie outside the image */
} Block;

/* A multiple of 64 floats would put the same channel of every tile in a few of a cache's sets. */
static int64_t pitch_of(int64_t floats)
{
    floats = round_up(floats, SIMD_BLOCK);
    return floats % 64 ? floats : floats + SIMD_BLOCK;
}

static int64_t block_count(const Winograd *w, const Frame *frame)
{
    return ceil_div(frame->rows * w->tiles, BLOCK_TILES);
}

/* Blocks are of nearly one size, in whole blocks of Simd.multiply's rows. */
static Block block_at(const Winograd *w, const Frame *frame, int64_t number)
{
    int64_t tiles = frame->rows * w->tiles;
    int64_t size = round_up(ceil_div(tiles, block_count(w, frame)), MULTIPLY_ROWS);
    int64_t first = min64(number * size, tiles);
    Block block = {first, min64(size, tiles - first), .source = frame->workspace};
    block.target = block.source + PLANES * w->source_plane;
    block.discarded = block.target + PLANES * w->target_plane;
    return block;
}

/* The output channels of the task's part. */
typedef struct {
    int64_t first_panel, end_panel, first, count;
} Columns;

static Columns columns_of(const Task *task, const Frame *frame)
{
    const Winograd *w = task->detail;
    Columns c = {w->panels * frame->part / task->parts,
                 .end_panel = w->panels * (frame->part + 1) / task->parts};
    c.first = c.first_panel * w->panel_width;
    c.count = min64(c.end_panel * w->panel_width, w->target.channels) - c.first;
    return c;
}

/* Each tile's 4x4 pixels of the source, or its 2x2 of the target. NULL if memory ran out. */
static int64_t *list_pixels(Arena *arena, const Winograd *w, int rows, bool of_source)
{
    Image image = of_source ? w->source : w->target;
    int64_t side = of_source ? 4 : 2;
    int64_t count = rows * w->tiles * side * side;
    int64_t *offsets = arena_try_alloc(arena, (size_t)count, sizeof *offsets);
    for (int64_t i = 0; offsets && i < count; i++) {
        int64_t tile = i / side / side;
        int64_t y = tile % w->tiles / w->across * 2 + i / side % side - (of_source ? w->top : 0);
        int64_t x = tile % w->across * 2 + i % side - (of_source ? w->left : 0);
        bool inside = y >= 0 && y < image.height && x >= 0 && x < image.width;
        offsets[i] =
            inside ? ((tile / w->tiles * image.height + y) * image.width + x) * image.channels : -1;
    }
    return offsets;
}

static bool prepare(Task *task, Tables *tables, int rows)
{
    Winograd *w = task->detail;
    w->source_pixels = list_pixels(tables->arena, w, rows, true);
    w->target_pixels = list_pixels(tables->arena, w, rows, false);
    return w->source_pixels && w->target_pixels;
}

static void transform_source(const Task *task, const Frame *frame, const Block *block)
{
    const Winograd *w = task->detail;
    Tiles tiles = {
        .pixels = frame_cell(frame, task->reads.items[0]),
        .outside = w->zeros,
        .planes = block->source,
        .offsets = w->source_pixels + block->first * 16,
        .plane_stride = w->source_plane,
        .pitch = w->source_pitch,
        .tiles = block->count,
        .count = w->source.channels,
    };
    frame->simd->winograd[WINOGRAD_INPUT](&tiles);
}

/* From the block's planes to the target, or for the filters' gradient from dy to the planes. */
static void transform_target(const Task *task, const Frame *frame, const Block *block, Columns c)
{
    const Winograd *w = task->detail;
    bool reads = w->gives == GIVES_W;
    Tiles tiles = {
        .pixels = frame_cell(frame, reads ? task->reads.items[1] : task->writes.items[0]) + c.first,
        .outside = reads ? w->zeros : block->discarded,
        .planes = block->target,
        .offsets = w->target_pixels + block->first * 4,
        .plane_stride = w->target_plane,
        .pitch = w->target_pitch,
        .tiles = block->count,
        .count = c.count,
    };
    frame->simd->winograd[reads ? WINOGRAD_OUTPUT_GRADIENT : WINOGRAD_OUTPUT](&tiles);
}

static int whole_vectors(const Frame *frame, int64_t columns)
{
    return (int)round_up(columns, frame->simd->lanes);
}

/* Large filters come from memory, so each plane's are prefetched during the one before. */
static void multiply_planes(const Task *task, const Frame *frame, const Block *block, Columns c)
{
    const Winograd *w = task->detail;
    int64_t panel_floats = PLANES * w->plane_floats;
    const float *filters = frame_cell(frame, task->reads.items[1]) + c.first_panel * panel_floats;
    for (int plane = 0; plane < PLANES; plane++, filters += w->plane_floats) {
        Prefetcher ahead = {.left = {filters + w->plane_floats, panel_floats,
                                     plane + 1 < PLANES ? c.end_panel - c.first_panel : 0,
                                     w->plane_floats},
                            .pace = prefetch_pace(frame->simd->panel, max64(block->count, 1))};
        Multiply product = {
            .a = block->source + plane * w->source_plane,
            .a_rows = w->source_rows,
            .a_terms = w->ones,
            .b = filters,
            .b_stride = w->panel_width,
            .b_panel = panel_floats,
            .c = block->target + plane * w->target_plane,
            .c_rows = w->target_rows,
            .rows = block->count,
            .terms = w->source.channels,
            .columns = whole_vectors(frame, c.count),
            .ahead = task->solo_rows ? &ahead : NULL,
        };
        multiply_in_blocks(frame->simd->multiply, product);
    }
}

/* Adds the block's tiles to the sums of the filters' gradient. */
static void sum_planes(const Task *task, const Frame *frame, const Block *block, Columns c)
{
    const Winograd *w = task->detail;
    int64_t panel_floats = PLANES * w->plane_floats;
    float *sums = frame_cell(frame, task->writes.items[0]) + c.first_panel * panel_floats;
    for (int plane = 0; plane < PLANES; plane++, sums += w->plane_floats) {
        Multiply product = {
            .a = block->source + plane * w->source_plane,
            .a_rows = w->ones,
            .a_terms = w->source_rows,
            .b = block->target + plane * w->target_plane,
            .b_stride = w->target_pitch,
            .b_panel = w->panel_width,
            .c = sums,
            .c_rows = w->panel_rows,
            .c_panel = panel_floats,
            .rows = w->source.channels,
            .terms = block->count,
            .columns = whole_vectors(frame, c.count),
            .accumulate = !frame->opens_shard || block->first > 0,
        };
        frame->simd->multiply(&product);
    }
}

static void run_tiles(const Task *task, const Frame *frame)
{
    const Winograd *w = task->detail;
    Columns columns = columns_of(task, frame);
    for (int64_t i = 0; i < block_count(w, frame); i++) {
        Block block = block_at(w, frame, i);
        transform_source(task, frame, &block);
        if (w->gives == GIVES_W) {
            transform_target(task, frame, &block, columns);
            sum_planes(task, frame, &block, columns);
        } else {
            multiply_planes(task, frame, &block, columns);
            transform_target(task, frame, &block, columns);
        }
    }
}

/* Copies a panel's filters to the workspace, as [tap][source channel][panel_width]. */
static void gather_filters(const Winograd *w, const Frame *frame, const float *weights,
                           int64_t first, int64_t count)
{
    float *taps = frame->workspace;
    int64_t depth = w->source.channels;
    if (count < w->panel_width)
        memset(taps, 0, (size_t)(TAPS * depth * w->panel_width) * sizeof(float));
    if (w->gives == GIVES_Y) {
        frame->simd->transpose(taps, w->panel_width, weights + first * TAPS * depth, TAPS * depth,
                               count, TAPS * depth);
        return;
    }
    for (int64_t channel = 0; channel < depth; channel++)
        for (int tap = 0; tap < TAPS; tap++)
            memcpy(taps + ((TAPS - 1 - tap) * depth + channel) * w->panel_width,
                   weights + (channel * TAPS + tap) * w->target.channels + first,
                   (size_t)count * sizeof(float));
}

/* From the filters to their planes, or from the sums of the planes to the filters' gradient. */
static void run_filters(const Task *task, const Frame *frame)
{
    const Winograd *w = task->detail;
    Columns c = columns_of(task, frame);
    int64_t floats = w->source.channels * w->panel_width;
    float *from = frame_cell(frame, task->reads.items[0]);
    float *to = frame_cell(frame, task->writes.items[0]);
    int64_t offsets[TAPS];
    for (int tap = 0; tap < TAPS; tap++)
        offsets[tap] = tap * floats;
    Tiles filters = {frame->workspace, .offsets = offsets, .plane_stride = w->plane_floats,
                     .tiles = 1, .count = floats};
    for (int64_t panel = c.first_panel; panel < c.end_panel; panel++) {
        int64_t first = panel * w->panel_width;
        int64_t count = min64(w->panel_width, w->target.channels - first);
        int64_t offset = panel * PLANES * w->plane_floats;
        filters.planes = (w->gives == GIVES_W ? from : to) + offset;
        if (w->gives != GIVES_W) {
            gather_filters(w, frame, from, first, count);
            frame->simd->winograd[WINOGRAD_FILTER](&filters);
            continue;
        }
        int64_t terms = TAPS * w->source.channels;
        frame_sum_shards(frame, task->reads.items[0], offset, PLANES * w->plane_floats);
        frame->simd->winograd[WINOGRAD_FILTER_GRADIENT](&filters);
        frame->simd->transpose(to + first * terms, terms, frame->workspace, w->panel_width, terms,
                               count);
    }
}

static Winograd *winograd_new(const TaskList *list, const Convolution *c)
{
    Arena *arena = list->arena;
    Winograd *w = ARENA_NEW(arena, Winograd);
    bool backward = c->gives == GIVES_X;
    w->gives = c->gives;
    w->source = backward ? c->y : c->x;
    w->target = backward ? c->x : c->y;
    w->top = backward ? 2 - c->window.padding[0] : c->window.padding[0];
    w->left = backward ? 2 - c->window.padding[1] : c->window.padding[1];
    w->across = ceil_div(w->target.width, 2);
    w->tiles = ceil_div(w->target.height, 2) * w->across;
    w->panel_width = list->simd->panel;
    w->panels = ceil_div(w->target.channels, w->panel_width);
    w->plane_floats = pitch_of(w->source.channels * w->panel_width);
    w->source_pitch = pitch_of(w->source.channels);
    w->target_pitch = pitch_of(w->target.channels);
    w->source_plane = pitch_of(BLOCK_TILES * w->source_pitch);
    w->target_plane = pitch_of(BLOCK_TILES * w->target_pitch);
    w->zeros = ARENA_ARRAY(arena, float, max64(w->source_pitch, w->target_pitch));
    w->ones = spaced_offsets(arena, w->source.channels, 1);
    w->panel_rows = spaced_offsets(arena, w->source.channels, w->panel_width);
    w->source_rows = spaced_offsets(arena, BLOCK_TILES, w->source_pitch);
    w->target_rows = spaced_offsets(arena, BLOCK_TILES, w->target_pitch);
    return w;
}

static bool is_worthwhile(const TaskList *list, const Convolution *c)
{
    const Window *window = &c->window;
    bool fits = window->groups == 1 && min64(c->x.channels, c->y.channels) >= LEAST_CHANNELS;
    for (int axis = 0; axis < 2; axis++)
        fits &= window->size[axis] == 3 && window->stride[axis] == 1 && window->dilation[axis] == 1;
    /* Tiles that hang over the edge of a small image waste what the rest save. */
    Image target = c->gives == GIVES_X ? c->x : c->y;
    int64_t tiles = ceil_div(target.height, 2) * ceil_div(target.width, 2);
    return fits && tiles * list->batch_size >= LEAST_TILES &&
           5 * tiles * PLANES <= 4 * target.height * target.width * TAPS;
}

bool conv_add_winograd_tasks(TaskList *list, const Convolution *convolution)
{
    if (!is_worthwhile(list, convolution))
        return false;
    Winograd *w = winograd_new(list, convolution);
    int64_t floats = w->panels * PLANES * w->plane_floats;
    int64_t block_floats = PLANES * (w->source_plane + w->target_plane);
    Task filters = {
        .run = run_filters,
        .detail = w,
        .parts = (int)min64(w->panels, MAX_PIECES),
        .cycles = (w->gives == GIVES_W ? 4.0 : 1.0) * (double)floats,
        .workspace_bytes = (TAPS * w->plane_floats + SIMD_BLOCK) * (int64_t)sizeof(float),
    };
    Task tiles = {
        .prepare = prepare,
        .run = run_tiles,
        .detail = w,
        .batched = true,
        .parts = 1,
        .cycles = (double)w->tiles * (double)floats / list->simd->panel,
        .workspace_bytes = (block_floats + w->target_pitch) * (int64_t)sizeof(float),
    };
    if (floats > SMALL_WEIGHT_FLOATS) {
        tiles.solo_rows = (int)ceil_div(BLOCK_TILES, w->tiles);
        tiles.parts = (int)clamp64(w->target.channels / PART_COLUMNS, 1, MAX_PIECES);
    }
    conv_add_with_packing(list, convolution, tiles, filters, floats);
    return true;
}
