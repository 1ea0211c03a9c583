/* The sum of the rows that resident blocks have left. In a fused launch (cuda/kernels/row_sum.cuh)
 * those are mostly gradients, and its epilogue is the optimizer. In a resident launch
 * (cuda/kernels/exchange.cuh) they are the batch's statistics, and every block gets the sums. It is
 * never chosen, and so has no `handles`: lower_block_sum asks for it. */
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

static int map(Compiler *c, Step *step, int threads)
{
    (void)threads;
    Mapping *mapping = &step->mapping;
    int64_t count = step->kernel.count;
    int blocks = (int)plan_blocks(c->plan);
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
    int shared_bytes = map_grid_reduction(c, mapping, 1, false);
    map_product_teams(mapping);
    return shared_bytes;
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    if (step->region)
        text_printf(text, "exchange_sums<%" PRId64 ", %d, %" PRId64 ">", step->kernel.count,
                    step->mapping.lanes, plan_blocks(plan));
    else
        text_printf(text, "sum_rows<%s>", teams_type(text->arena, &step->mapping.teams, 1, 0));
    text_printf(text, "(thread, ceil_div(c.live, %d)", plan->strategy.block_rows);
}

const Implementation row_sum_implementation = {
    "row sum",      RUNS_IN_GRID, .resident = true, .takes_epilogue = true,
    .code_size = 4, .map = map,   .call = call,
};
