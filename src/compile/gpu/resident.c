#include "compile/gpu/resident.h"

#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/implementation.h"
#include "compile/kernel.h"

#include <math.h>

enum {
    MOST_UNBATCHED_ELEMENTS = 8 << 10, /* every block repeats this work */
    MOST_EXCHANGED_TERMS = 256 << 10,

    LEAST_RING_BYTES = 48 << 10,
    RESERVED_BYTES = 1 << 10, /* of shared memory, by the driver for each block */
};

const char *resident_target_refusal(const Target *target)
{
    if (target->architecture == 0)
        return "it needs a GPU";
    return target->architecture < 80 ? "it needs a GPU of compute capability 8.0 or later" : NULL;
}

int resident_shared_bytes(const Plan *plan)
{
    int all = plan->target.shared_bytes;
    return plan->strategy.paired ? all / 2 - RESERVED_BYTES : all;
}

/* The rings must hold enough to cover the latency of the L2 cache, at its full rate. */
double resident_ring_bytes(const Plan *plan, double weight_bytes)
{
    return fmin(resident_shared_bytes(plan) / 2.0, fmax(weight_bytes / 2, LEAST_RING_BYTES));
}

bool resident_takes_elements(const Plan *plan, int64_t count, bool batched)
{
    if (!batched)
        return count <= min64(MOST_UNBATCHED_ELEMENTS, plan->strategy.block_elements);
    return count * plan->strategy.block_rows <= plan->strategy.block_elements;
}

/* Two chunks of bf16 for each thread, unless that would leave multiprocessors idle. */
int64_t resident_part_elements(const Plan *plan, int64_t row_elements)
{
    int64_t elements = 16 * (int64_t)RESIDENT_THREADS;
    while (plan->strategy.tiled && elements > 2 * (int64_t)RESIDENT_THREADS &&
           2 * row_elements * plan->batch_size <= elements * plan->target.processors)
        elements /= 2;
    return elements;
}

bool resident_sums_rows(const Plan *plan, int64_t count)
{
    return (plan->strategy.resident || plan->strategy.block_rows > 1) &&
           resident_takes_elements(plan, count, true);
}

int resident_exchange_lanes(int64_t count)
{
    return count % 4 ? 1 : 4;
}

/* All the blocks must run at once. One to each multiprocessor always can, whatever it needs of
 * registers and shared memory. */
bool resident_can_exchange(const Plan *plan, int64_t count)
{
    return plan->strategy.resident && plan_blocks(plan) <= plan->target.processors &&
           plan_blocks(plan) * count <= MOST_EXCHANGED_TERMS &&
           count / resident_exchange_lanes(count) <= RESIDENT_THREADS &&
           resident_takes_elements(plan, count, false);
}

const char *resident_operands_refusal(const Plan *plan, const Product *product, bool streams_w)
{
    Shape y = product->shapes.y;
    if (plan->strategy.tiled &&
        (shape_count(y) > shape_channels(y) ||
         cost_operand_bytes(&plan->target, product->shapes.w) > LEAST_RING_BYTES))
        return "it is faster in tiles over the whole GPU";
    int rows = plan->strategy.block_rows;
    double bytes = 0;
    for (int i = 0; i < 2; i++) {
        Shape shape = contraction_shape(product->shapes, contraction_operand(product->gives, i));
        double own = cost_operand_bytes(&plan->target, shape);
        if (shape.batched)
            bytes += rows * own;
        else
            bytes += streams_w ? fmin(own, resident_ring_bytes(plan, own)) : own;
    }
    int64_t largest = max64(shape_count(product->shapes.x), shape_count(product->shapes.y));
    return rows * largest <= plan->strategy.block_elements &&
                   bytes <= 0.9 * resident_shared_bytes(plan)
               ? NULL
               : "one sample's operands do not fit in shared memory";
}

bool step_needs_block(const Step *step)
{
    return step_runs(step, RUNS_IN_BLOCK) || step->kernel.per_block ||
           step->kernel.reduction.per_block;
}

bool step_sums_blocks(const Step *step)
{
    return step->kind == STEP_PRODUCT && step->product.op == OP_BATCH_SUM;
}

bool step_exchanges_sums(const Step *step)
{
    return step_sums_blocks(step) && step->region;
}

int step_block_rows(const Plan *plan, const Step *step)
{
    return step->region == REGION_OF_ROWS ? plan->strategy.block_rows : 1;
}

int step_rows(const Plan *plan, const Step *step)
{
    if (!step->kernel.batched || step->kernel.per_block)
        return 1;
    return step->region ? step_block_rows(plan, step) : plan->batch_size;
}
