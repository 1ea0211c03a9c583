#include "compile/products/conv_gradient.h"

#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/launch.h"

#include <inttypes.h>
#include <math.h>

enum {
    WARPS = GRID_THREADS / WARP_THREADS,
    MOST_SQUARES = 10, /* of sums, that a warp's registers hold beside its operands */
    MOST_ACROSS = 5,
    MOST_STAGES = 4,
    CUTS_TRIED = 3,             /* along each axis, from the fewest that fit */
    MOST_BAND_BYTES = 98 << 10, /* such that an H100's multiprocessor has room for two blocks */
};

static const double LATENCY_US = 0.03;      /* a warp's wait for the operands of each step */
static const double FETCH_LATENCY_US = 0.9; /* a block's wait for the first byte of a panel */
static const double BLOCK_US = 2.5;         /* for a block to start, and to store its sums */
static const double PANEL_US = 0.15;        /* for the barrier before each panel */

int64_t band_room(const Target *target)
{
    return min64(MOST_BAND_BYTES, target->shared_bytes);
}

ConvAxis band_axis(ConvAxis axis, int64_t results)
{
    axis.in = (results - 1) * axis.stride + (int64_t)(axis.size - 1) * axis.dilation + 1;
    axis.out = results;
    axis.padding = 0;
    return axis;
}

static int step_height(const Target *target, const Paneling *p)
{
    return 2 * target_chunk_elements(target) / p->width;
}

static int64_t filter_length(const BlockConv *conv)
{
    return conv->in * conv->y.size * conv->x.size;
}

static int64_t tile_count(const BlockConv *slab, Tiling tiling)
{
    return ceil_div(slab->out, (int64_t)SQUARE * tiling.down) *
           ceil_div(filter_length(slab), (int64_t)SQUARE * tiling.across);
}

/* The time in which every warp of a block makes one step. */
static double round_us(const Target *target, const BlockConv *slab, Tiling tiling)
{
    int64_t warps = tile_count(slab, tiling) * tiling.splits;
    double products = tiling.down * tiling.across * SQUARE_PRODUCT_US * exp2(target->tensor_lag);
    double loads = (tiling.down + tiling.across) * SQUARE_LOAD_US;
    return fmax(LATENCY_US + 2 * loads + products,
                fmax((double)ceil_div(warps, WARP_SCHEDULERS) * products, (double)warps * loads));
}

/* The tiles with which the warps get through a slab's steps soonest. False if they cannot hold it.
 */
static bool choose_tiling(const Target *target, Paneling *p)
{
    int64_t most_splits = ceil_div(p->whole.y.out, step_height(target, p));
    double least = INFINITY;
    for (Tiling t = {.down = 1}; t.down <= 4; t.down *= 2) {
        for (t.across = 1; t.across <= min64(MOST_ACROSS, MOST_SQUARES / t.down); t.across++) {
            t.splits = (int)min64(WARPS / tile_count(&p->panel, t), most_splits);
            if (t.splits == 0 ||
                tiling_split_bytes(&t, tile_count(&p->panel, t)) > band_room(target))
                continue;
            double us = round_us(target, &p->panel, t) / t.splits;
            if (us < least) {
                least = us;
                p->tiling = t;
            }
        }
    }
    return isfinite(least);
}

/* Cuts an image into about that many panels each way. Each is whole steps for every split. */
static void cut_panels(const Target *target, Paneling *p, int64_t down, int64_t along)
{
    int64_t lines = (int64_t)step_height(target, p) * p->tiling.splits;
    p->panel.y = band_axis(p->whole.y, round_up(ceil_div(p->whole.y.out, down), lines));
    p->panel.x = band_axis(
        p->whole.x, round_up(ceil_div(p->whole.x.out, along), max64(p->width, 1 + p->unpools)));
}

static int64_t stage_bytes(const Target *target, const BlockConv *panel)
{
    return (panel->y.in * panel->x.in * tiles_pitch(target, panel->in) +
            panel->y.out * panel->x.out * tiles_pitch(target, panel->out)) *
           target_operand_bytes(target);
}

/* If two blocks can share a multiprocessor, one works while the other waits. */
static double cost_of_blocks(const Target *target, const Paneling *p, int64_t panels_each)
{
    const BlockConv *panel = &p->panel;
    int64_t steps = panel->y.out / step_height(target, p) * (panel->x.out / p->width);
    double sum_us = (double)steps / p->tiling.splits * round_us(target, panel, p->tiling);
    double fetch_us = (double)stage_bytes(target, panel) / L2_BYTES_PER_US;
    double turns = (double)ceil_div(p->groups * p->slabs, target->processors);
    double together = fmin(turns, 2 * p->bytes < target->shared_bytes ? 2 : 1);
    double wait_us = (FETCH_LATENCY_US + fetch_us) / (together * (p->tiling.stages - 1));
    double panel_us = fmax(fmax(fetch_us, wait_us), sum_us + fetch_us / 4 + PANEL_US / together);
    return ceil(turns / together) * (BLOCK_US + fmin(fetch_us, sum_us)) +
           turns * (double)panels_each * panel_us;
}

/* Shares the panels among about that many blocks. */
static void deal_panels(const Plan *plan, Paneling *p, int64_t blocks)
{
    const Target *target = &plan->target;
    const BlockConv *whole = &p->whole;
    int64_t panels = plan->batch_size * ceil_div(whole->y.out, p->panel.y.out) *
                     ceil_div(whole->x.out, p->panel.x.out);
    int64_t each = ceil_div(panels, max64(1, blocks / p->slabs));
    int64_t bytes = stage_bytes(target, &p->panel);
    p->groups = ceil_div(panels, each);
    p->tiling.stages = (int)min64(min64(each + 1, MOST_STAGES), band_room(target) / bytes);
    p->bytes = max64(p->tiling.stages * bytes,
                     tiling_split_bytes(&p->tiling, tile_count(&p->panel, p->tiling)));

    int size = target_operand_bytes(target);
    int64_t sample = whole->y.in * whole->x.in * whole->in +
                     whole->y.out * whole->x.out * whole->out / (p->unpools ? 3 : 1);
    int64_t partials = p->groups * whole->out * filter_length(whole);
    p->us = fmax(cost_of_blocks(target, p, each),
                 cost_of_traffic(target, (double)(plan->batch_size * sample * size))) +
            cost_of_traffic(target, (double)(2 * partials * size));
}

/* Tries the slab with the largest panels of which two fit, and with some smaller ones. */
static void try_panels(const Plan *plan, Paneling p, Paneling *best)
{
    const Target *target = &plan->target;
    int64_t most_down = ceil_div(p.whole.y.out, (int64_t)step_height(target, &p) * p.tiling.splits);
    int widths = 0;
    for (int64_t along = 1; widths < CUTS_TRIED && along < 2 * ceil_div(p.whole.x.out, p.width);
         along += ceil_div(along, 2)) {
        int heights = 0;
        for (int64_t down = 1; heights < CUTS_TRIED && down < 2 * most_down;
             down += ceil_div(down, 3)) {
            cut_panels(target, &p, down, along);
            if (2 * stage_bytes(target, &p.panel) > band_room(target))
                continue;
            heights++;
            for (int64_t together = 1; together <= 2; together++) {
                deal_panels(plan, &p, together * target->processors);
                if (p.us < best->us)
                    *best = p;
            }
        }
        widths += heights > 0;
    }
}

/* The channels of the next smaller slab that is whole chunks and divides them all; or 0 if this one
 * has at most `least`. */
static int64_t smaller_slab(const Target *target, int64_t channels, int64_t slab, int least)
{
    int chunk = target_chunk_elements(target);
    if (slab <= least)
        return 0;
    do
        slab -= chunk;
    while (channels % slab);
    return slab;
}

Paneling conv_gradient_choose(const Plan *plan, BlockConv whole, bool unpools)
{
    const Target *target = &plan->target;
    Paneling best = {.us = INFINITY};
    Paneling p = {whole, whole, unpools, .width = tiles_step_width(target, &whole)};
    /* A block's columns cannot hold a square of channels for each tap of a large window. */
    bool is_large = (int64_t)whole.y.size * whole.x.size > (int64_t)WARPS * MOST_ACROSS;
    int least_in = is_large ? target_chunk_elements(target) : SQUARE;
    for (; p.panel.out; p.panel.out = smaller_slab(target, whole.out, p.panel.out, SQUARE)) {
        for (p.panel.in = whole.in; p.panel.in;
             p.panel.in = smaller_slab(target, whole.in, p.panel.in, least_in)) {
            p.slabs = whole.out / p.panel.out * (whole.in / p.panel.in);
            if (choose_tiling(target, &p))
                try_panels(plan, p, &best);
        }
    }
    return best;
}

void conv_gradient_call(Text *text, const Target *target, const Paneling *p)
{
    const int64_t pitches[] = {[GIVES_X] = tiles_pitch(target, p->panel.in),
                               [GIVES_W] = 0,
                               [GIVES_Y] = tiles_pitch(target, p->panel.out)};
    text_printf(text,
                "conv_gradient<Panels<%s, %s, %" PRId64 ", %d>, %d, %d, %d, %d>(thread, c.live",
                conv_type(text->arena, &p->whole, (const int64_t[3]){0}),
                conv_type(text->arena, &p->panel, pitches), p->groups, p->tiling.stages,
                p->tiling.splits, p->tiling.down, p->tiling.across, p->width);
}
