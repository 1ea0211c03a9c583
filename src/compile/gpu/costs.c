#include "compile/gpu/costs.h"

#include "base/numbers.h"
#include "compile/kernel.h"

#include <math.h>

static const double BF16_FLOPS_PER_US = 2.4e6; /* with mma.sync; a library's wgmma doubles it */

/* A graph that trains nothing runs seldom, so its larger batch must not make it choose a library,
 * which takes longer to load than it would save. It is costed at one block for each
 * multiprocessor. */
int64_t cost_batch(const Plan *plan)
{
    int64_t one_turn = (int64_t)plan->target.processors * plan->strategy.block_rows;
    return plan->graph->assignments.count ? plan->batch_size : min64(plan->batch_size, one_turn);
}

/* How many resident blocks each multiprocessor runs, one after another. */
static int64_t cost_turns(const Plan *plan)
{
    return ceil_div(ceil_div(cost_batch(plan), plan->strategy.block_rows), plan->target.processors);
}

double cost_repeats(const Plan *plan, ProductShapes shapes)
{
    return (shapes.x.batched ? (double)cost_batch(plan) : 1) / plan->target.processors;
}

double cost_operand_bytes(const Target *target, Shape shape)
{
    return target_operand_bytes(target) * (double)shape_count(shape);
}

double cost_flops_per_us(const Target *target)
{
    if (target->precision == PRECISION_FP32)
        return SCALAR_FLOPS_PER_US;
    return BF16_FLOPS_PER_US / (target->precision == PRECISION_BF16 ? 1 : 2) /
           exp2(target->tensor_lag);
}

double cost_of_traffic(const Target *target, double bytes)
{
    return bytes * exp2(target->memory_lag) / MEMORY_BYTES_PER_US / target->processors;
}

/* Every block reads the weights, or else writes a gradient of its own that is then read again. */
double cost_in_block(const Plan *plan, const Product *product, double block_us)
{
    double bytes = cost_operand_bytes(&plan->target, product->shapes.w);
    double turns = (double)cost_turns(plan);
    if (product->gives != GIVES_W)
        return turns * (block_us + bytes / L2_BYTES_PER_US);
    return turns * block_us + cost_of_traffic(&plan->target, 2 * bytes * (double)plan_blocks(plan));
}

double cost_in_library(const Plan *plan, Op op, ProductShapes shapes, double efficiency)
{
    const Target *target = &plan->target;
    double repeats = cost_repeats(plan, shapes);
    double bytes = cost_operand_bytes(target, shapes.x) + cost_operand_bytes(target, shapes.y);
    return fmax(cost_of_traffic(target, repeats * target->processors * bytes),
                repeats * contraction_flops(op, shapes) /
                    (2 * efficiency * cost_flops_per_us(target)));
}
