/* The sum of a buffer's live rows, by sum_rows in cuda/kernels/reduce.cuh. Each resident block
 * leaves its own sample's gradients, and this sums them with the optimizer as its epilogue. It is
 * never chosen, and so has no `handles`: lower_row_sum asks for it. */
#include "base/numbers.h"
#include "compile/gpu/mapping.h"

static int map(Compiler *c, Step *step, int threads)
{
    (void)threads;
    const Buffer *rows = &c->plan->buffers.items[step->product.in[0]];
    int64_t count = shape_count(rows->shape);
    step->mapping.reduction = (Reduction){1, 1, count, true};
    step->mapping.lanes = (int)gcd64(count, ACCESS_BYTES / storage_size(rows->storage));
    return map_grid_reduction(c, &step->mapping, true, 1, false);
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    text_printf(text, "sum_rows<%s>(thread, c.live",
                mapping_reduction_type(text->arena, plan, &step->mapping, 1, 1, 0));
}

const Implementation row_sum_implementation = {
    "row sum",      RUNS_IN_GRID, .resident = true, .takes_epilogue = true,
    .code_size = 4, .map = map,   .call = call,
};
