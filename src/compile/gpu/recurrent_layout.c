/* A time step is bound by latency: its barriers, its chain of activations and, if the units are
 * divided among blocks, a trip between multiprocessors. So one block takes all the units while
 * their weights fit in its registers, and the batch is spread as thinly as the multiprocessors
 * allow. */
#include "compile/gpu/recurrent_layout.h"

#include "base/numbers.h"
#include "compile/gpu/launch.h"

#include <math.h>

enum {
    WIDTH_UNIT = 8, /* so that a block's units of one gate are whole copies of 16 bytes */
    MOST_ROWS = 32,
    MOST_CELLS = 8,               /* of one thread; a cell is one unit of one row */
    FIRST_MAIL_ARCHITECTURE = 70, /* with the loads and stores that blocks trade numbers by */
    FIRST_CLUSTER_ARCHITECTURE = 90,
    MOST_CLUSTER_BLOCKS = 8,
    BARRIER_BYTES = 16, /* of a cluster's mail */
    /* A thread's 255 registers, less those that it needs whatever the sizes. The rest go to its
     * cells, its columns of sums, its mail, and its strips of the matrix. */
    SPARE_REGISTERS = 208,
    CELL_REGISTERS = 20,
    COLUMN_REGISTERS = 8,
    EXCHANGE_REGISTERS = 24,
    STRIP_REGISTERS = 8,
};

/* Rough figures for an H100, in cycles. They need only rank the choices. */
static const double STEP_CYCLES = 250, CELL_CYCLES = 90, TERM_CYCLES = 6;
static const double MMA_CYCLES = 7, STRIP_CYCLES = 8;
static const double EXCHANGE_CYCLES = 1000, CLUSTER_CYCLES = 400, CLUSTER_BLOCK_CYCLES = 25;
static const double L2_BYTES_PER_CYCLE = 24, CYCLES_PER_US = 1750;

typedef struct {
    const Plan *plan;
    const Recurrence *recurrence;
    int parts, width, rows;
    bool backward;
} Sizes;

static bool has_tensor_cores(const Sizes *c)
{
    return c->plan->target.precision != PRECISION_FP32;
}

static bool is_clustered(const Sizes *c)
{
    return c->parts > 1 && c->parts <= MOST_CLUSTER_BLOCKS &&
           c->plan->target.architecture >= FIRST_CLUSTER_ARCHITECTURE &&
           !c->plan->target.avoids_clusters;
}

static int64_t columns_of(const Sizes *c)
{
    return has_tensor_cores(c) ? ceil_div(c->rows, 8) : c->rows;
}

/* The queues count as floats, which is the most that they can be. */
static int64_t shared_bytes(const Sizes *c, const RecurrentPass *p)
{
    int64_t sums = c->backward && c->parts > 1 ? (int64_t)c->parts * c->width
                                               : (int64_t)p->splits * (p->height + SUMS_GAP);
    int64_t queued =
        (int64_t)QUEUED_STEPS * c->width * (c->backward ? TAPE_PARTS + 1 : c->recurrence->gates);
    int64_t vector = ((int64_t)p->splits * p->strips | 1) * STRIP_BYTES;
    int64_t box = is_clustered(c) ? 2 * (int64_t)c->parts * c->width : 0;
    return c->rows * (vector + (sums + queued + box) * (int64_t)sizeof(float)) +
           (box ? BARRIER_BYTES : 0);
}

static double product_cycles(const Sizes *c, const RecurrentPass *p)
{
    double warps = p->down * p->splits;
    double tile_strips = warps * p->tiles * p->strips;
    double arithmetic = tile_strips * (double)columns_of(c) *
                        (has_tensor_cores(c) ? 2 * MMA_CYCLES : 8) / WARP_SCHEDULERS;
    double loads = warps * p->strips * (has_tensor_cores(c) ? c->rows / 2.0 : c->rows);
    double streamed = p->in_registers ? 0 : tile_strips * MATRIX_TILE_LINES * STRIP_BYTES;
    return fmax(arithmetic, loads) + p->strips * STRIP_CYCLES + streamed / L2_BYTES_PER_CYCLE;
}

/* Backwards, a block sends as many floats as it receives. */
static double exchange_cycles(const Sizes *c)
{
    if (c->parts == 1)
        return 0;
    double bytes = (c->backward ? 2.0 : 1) * c->rows * c->parts * c->width * sizeof(float);
    return (is_clustered(c) ? CLUSTER_CYCLES + CLUSTER_BLOCK_CYCLES * c->parts : EXCHANGE_CYCLES) +
           bytes / L2_BYTES_PER_CYCLE;
}

/* Its step_cycles are infinite if it does not fit. */
static RecurrentPass lay_out_pass(const Sizes *c, int down, int splits)
{
    int64_t units = (int64_t)c->parts * c->width;
    int64_t own_gates = (int64_t)c->recurrence->gates * c->width;
    int strip = STRIP_BYTES / target_operand_bytes(&c->plan->target);
    RecurrentPass p = {down, splits,
                       (int)ceil_div(c->backward ? units : own_gates, MATRIX_TILE_LINES * down),
                       (int)ceil_div(c->backward ? own_gates : units, (int64_t)strip * splits),
                       .step_cycles = INFINITY};
    p.height = down * p.tiles * MATRIX_TILE_LINES;
    p.terms = splits * p.strips * strip;
    int64_t cells = ceil_div((int64_t)c->rows * c->width, (int64_t)down * splits * WARP_THREADS);
    int64_t bytes = shared_bytes(c, &p);
    if (cells > MOST_CELLS || bytes > c->plan->target.shared_bytes ||
        (c->backward && c->parts > 1 && splits > 1))
        return p;
    p.shared_bytes = (int)bytes;
    p.in_registers = (int64_t)p.tiles * p.strips * STRIP_REGISTERS + cells * CELL_REGISTERS +
                         columns_of(c) * (has_tensor_cores(c) ? COLUMN_REGISTERS : 2) +
                         (c->parts > 1 ? EXCHANGE_REGISTERS : 0) <=
                     SPARE_REGISTERS;
    double terms = c->backward ? c->parts * splits : c->recurrence->gates * splits;
    double busy_warps = fmin(down * splits, ceil((double)c->rows * c->width / WARP_THREADS));
    p.step_cycles = STEP_CYCLES + product_cycles(c, &p) + exchange_cycles(c) +
                    (double)cells * (CELL_CYCLES + TERM_CYCLES * terms) *
                        (busy_warps > WARP_SCHEDULERS ? 1.5 : 1);
    /* More threads than these would leave each too few registers. */
    if (c->parts == 1 && cells == 1 && down * splits == WARP_SCHEDULERS) {
        p.helpers = (int)busy_warps * WARP_THREADS;
        p.step_cycles -= CELL_CYCLES;
    }
    return p;
}

static RecurrentPass best_pass(const Sizes *c)
{
    RecurrentPass best = {.step_cycles = INFINITY};
    for (int warps = WARP_SCHEDULERS; warps <= 2 * WARP_SCHEDULERS; warps *= 2) {
        for (int splits = 1; splits <= warps; splits *= 2) {
            RecurrentPass pass = lay_out_pass(c, warps / splits, splits);
            if (pass.step_cycles < best.step_cycles)
                best = pass;
        }
    }
    return best;
}

/* The groups that run at once, with a multiprocessor for each block. A cooperative launch may have
 * no more. A cluster must lie within one section of the chip, so large ones leave a few over. */
static int64_t groups_at_once(const Sizes *c)
{
    int processors = c->plan->target.processors;
    if (is_clustered(c) && c->parts > 2)
        processors -= processors / 11;
    return max64(1, processors / c->parts);
}

static RecurrentLayout lay_out(Sizes c)
{
    int64_t row_sets = ceil_div(c.plan->batch_size, c.rows);
    int64_t turns = ceil_div(row_sets, groups_at_once(&c));
    RecurrentLayout layout = {
        c.parts,          c.width,
        c.rows,           (int)(c.parts > 1 ? ceil_div(row_sets, turns) : row_sets),
        is_clustered(&c), .forward = best_pass(&c)};
    c.backward = true;
    layout.backward = best_pass(&c);
    double cycles = (layout.forward.step_cycles + layout.backward.step_cycles) / 2;
    /* Padded units need copies of the operands and the results. */
    if (c.parts * c.width > c.recurrence->units)
        cycles *= 1.1;
    layout.us = (double)turns * c.recurrence->steps * cycles / CYCLES_PER_US;
    return layout;
}

RecurrentLayout recurrent_layout(const Plan *plan, const Recurrence *recurrence)
{
    RecurrentLayout best = {.us = INFINITY};
    int most_parts =
        plan->target.architecture >= FIRST_MAIL_ARCHITECTURE ? plan->target.processors : 1;
    for (int parts = 1; parts <= most_parts; parts++) {
        int width = (int)round_up(ceil_div(recurrence->units, parts), WIDTH_UNIT);
        if (ceil_div(recurrence->units, width) < parts)
            continue;
        for (int rows = 1; rows <= min64(MOST_ROWS, plan->batch_size); rows++) {
            RecurrentLayout layout = lay_out((Sizes){plan, recurrence, parts, width, .rows = rows});
            if (layout.us < best.us)
                best = layout;
        }
    }
    return best;
}
