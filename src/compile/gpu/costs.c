#include "compile/gpu/costs.h"

#include "base/numbers.h"

/* A graph that trains nothing runs seldom, so its larger batch must not tip it to a library, which
 * takes longer to load than it would save. */
int64_t cost_turns(const Plan *plan)
{
    return plan->graph->assignments.count ? ceil_div(plan->batch_size, plan->target.processors) : 1;
}

double cost_share(const Plan *plan, ProductShapes shapes)
{
    return shapes.x.batched ? (double)cost_turns(plan) : 1.0 / plan->target.processors;
}

double cost_operand_bytes(const Target *target, Shape shape)
{
    return (target->precision == PRECISION_BF16 ? 2 : 4) * (double)shape_count(shape);
}

double cost_in_block(const Plan *plan, Op op, ProductShapes shapes, double flops_per_us)
{
    return (double)cost_turns(plan) *
           (contraction_flops(op, shapes) / flops_per_us +
            cost_operand_bytes(&plan->target, shapes.w) / L2_BYTES_PER_US);
}

/* A library pays for the trip through memory, and has better arithmetic. */
double cost_in_library(const Plan *plan, Op op, ProductShapes shapes)
{
    const Target *target = &plan->target;
    double bytes = cost_operand_bytes(target, shapes.x) + cost_operand_bytes(target, shapes.y);
    double rate =
        2 * (target->precision == PRECISION_FP32 ? SCALAR_FLOPS_PER_US : TILE_FLOPS_PER_US);
    return cost_share(plan, shapes) *
           (2 * bytes / L2_BYTES_PER_US + contraction_flops(op, shapes) / rate);
}
