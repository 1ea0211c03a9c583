/* The sum of the rows that resident blocks have left, or of a product's partial sums. In a fused
 * launch (cuda/kernels/row_sum.cuh) those are mostly gradients, and its epilogue is the optimizer.
 * In a resident launch (cuda/kernels/exchange.cuh) they are the batch's statistics, and every block
 * gets the sums. It is never chosen, and so has no `handles`: compile/batch_sums.c asks for it. */
#include "base/numbers.h"
#include "compile/gpu/mapping.h"
#include "compile/gpu/resident.h"
#include "compile/kernel.h"

#include <inttypes.h>

/* One thread sums up to this many rows, with all its loads in flight at once. That takes a tenth of
 * the blocks that teams would, which matters where a launch runs many replicas. */
enum { MOST_THREAD_ROWS = 16, THREAD_LANES = 4 };

static void map_threads(Mapping *mapping, int64_t count, int rows)
{
    mapping->lanes = (int)gcd64(count, THREAD_LANES);
    mapping->teams = (Teams){{1, 1, count, .over_batch = true},
                             rows,
                             mapping->lanes,
                             .across = WARP_THREADS,
                             .down = 1,
                             .splits = 1};
    mapping->threads = (int)round_up(count / mapping->lanes, WARP_THREADS);
}

/* The partial sums of a product, which are not batched; or else 0. */
static int count_partials(const Plan *plan, const Step *step)
{
    Shape rows = plan->buffers.items[step->product.in[0]].shape;
    return rows.batched ? 0 : (int)rows.dim[0];
}

/* Where the plan's sums, which mostly share a launch, need more blocks than run at once, wider
 * teams give each thread more loads to have in flight. Returns the shared memory that they need. */
static int widen_teams(const Plan *plan, Mapping *mapping)
{
    Teams *teams = &mapping->teams;
    int64_t elements = 0;
    VEC_EACH (step, plan->steps)
        elements += step_sums_blocks(step) && !step->region ? step->kernel.count : 0;
    int64_t at_once = blocks_at_once(&plan->target, GRID_THREADS, USUAL_REGISTERS);
    while (teams->across < WARP_THREADS && 2 * (int64_t)teams->across <= teams_columns(teams) &&
           teams->rows / teams->down < MOST_THREAD_ROWS &&
           elements / teams->across / teams->lanes > at_once) {
        teams->across *= 2;
        teams->down /= 2;
    }
    mapping->threads = (int)(teams_count(teams) * GRID_THREADS);
    return teams_shared_bytes(teams, 1);
}

static int map(Compiler *c, Step *step, int threads)
{
    (void)threads;
    Mapping *mapping = &step->mapping;
    int64_t count = step->kernel.count;
    int partials = count_partials(c->plan, step);
    int blocks = partials ? partials : (int)plan_blocks(c->plan);
    if (step->region) {
        mapping->lanes = resident_exchange_lanes(count);
        mapping->threads = (int)round_up(count / mapping->lanes, WARP_THREADS);
        map_counters(c, mapping, 2 * count * blocks);
        return 0;
    }
    if (blocks <= MOST_THREAD_ROWS) {
        map_threads(mapping, count, blocks);
        return 0;
    }
    Storage storage = c->plan->buffers.items[step->product.in[0]].storage;
    mapping->teams = (Teams){{1, 1, count, .over_batch = true},
                             blocks,
                             .lanes = (int)gcd64(count, ACCESS_BYTES / storage_size(storage))};
    map_grid_reduction(c, mapping, 1, false);
    map_product_teams(mapping);
    return widen_teams(c->plan, mapping);
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    if (step->region)
        text_printf(text, "exchange_sums<%" PRId64 ", %d, %" PRId64 ">", step->kernel.count,
                    step->mapping.lanes, plan_blocks(plan));
    else
        text_printf(text, "sum_rows<%s>", teams_type(text->arena, &step->mapping.teams, 1, 0));
    if (count_partials(plan, step))
        text_printf(text, "(thread, %d", count_partials(plan, step));
    else
        text_printf(text, "(thread, ceil_div(c.live, %d)", plan->strategy.block_rows);
}

const Implementation row_sum_implementation = {
    "row sum",      RUNS_IN_GRID, .resident = true, .takes_epilogue = true,
    .code_size = 4, .map = map,   .call = call,
};
