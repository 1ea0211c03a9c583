#include "compile/gpu/packing.h"

#include "base/numbers.h"
#include "compile/gpu/estimate.h"
#include "compile/gpu/launch.h"
#include "compile/gpu/resident.h"
#include "compile/gpu/search.h"
#include "compile/kernel.h"

/* A packed block has at least this many rows, and this many times those that it would have had. */
enum { LEAST_PACKED_ROWS = 64, LEAST_PACKING = 4 };
/* How much longer a packed step may take by itself, as it does in a sweep of few trials. */
static const double MOST_SLOWDOWN = 2;

/* Whether it is one resident launch and then the update, with blocks that wait for no others. */
static bool is_one_pass(const Plan *plan)
{
    const Launch *launches = plan->launches.items;
    return plan->launches.count == 2 && launches[0].kind == LAUNCH_RESIDENT &&
           !launches[0].cooperates && launches[1].kind == LAUNCH_GRID;
}

bool plan_pack(Arena *arena, const Plan *alone, Plan *plan)
{
    if (!is_one_pass(alone) || plan_blocks(alone) > alone->target.processors)
        return false;
    int64_t least = max64(LEAST_PACKED_ROWS, (int64_t)LEAST_PACKING * alone->strategy.block_rows);
    for (int rows = MOST_BLOCK_ROWS; rows >= least; rows /= 2) {
        Candidate candidate = {ENGINE_AUTO,
                               .strategy = {true, rows, MOST_BLOCK_ELEMENTS, .paired = true}};
        Plan packed = *plan;
        Error ignored;
        if (rows <= plan->batch_size && plan_follow(arena, &packed, candidate, &ignored) &&
            is_one_pass(&packed) &&
            plan_estimate_us(&packed, arena) <= MOST_SLOWDOWN * plan_estimate_us(alone, arena)) {
            *plan = packed;
            return true;
        }
    }
    return false;
}
