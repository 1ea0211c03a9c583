/* A bias's gradient sums the result of the product before it over the batch. Where resident blocks
 * would read that result again for nothing but their own rows' sums, the product leaves those. */
#include "compile/implementation.h"
#include "compile/kernel.h"
#include "compile/passes.h"

/* The buffer whose rows the step sums for each block, if it does nothing else; or -1. */
static int summed_buffer(const Plan *plan, const Step *step)
{
    const Kernel *kernel = &step->kernel;
    bool sums = step->kind == STEP_KERNEL && kernel->reduction.per_block &&
                kernel->reduction.inner == kernel->count && kernel->results.count == 1 &&
                kernel->instrs.count == 1 &&
                instr_loads_in_place(plan, kernel, kernel->instrs.items);
    return sums ? kernel->instrs.items[0].buffer : -1;
}

static bool can_sum(const Plan *plan, const Step *step, int buffer)
{
    return step_has_epilogue(step) && !step_sums_columns(step) &&
           step->kernel.results.items[0].buffer == buffer &&
           product_can_sum_columns(plan, &step->product);
}

void pass_sum_columns(Compiler *c)
{
    Plan *plan = c->plan;
    const int *writers = plan_writers(plan, c->scratch);
    bool *is_taken = ARENA_ARRAY(c->scratch, bool, plan->steps.count);
    for (int i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        int buffer = summed_buffer(plan, step);
        Step *writer =
            buffer >= 0 && writers[buffer] >= 0 ? &plan->steps.items[writers[buffer]] : NULL;
        is_taken[i] = writer && can_sum(plan, writer, buffer);
        if (is_taken[i])
            writer->product.more[0] = step->kernel.results.items[0].buffer;
    }
    int kept = 0;
    for (int i = 0; i < plan->steps.count; i++)
        if (!is_taken[i])
            plan->steps.items[kept++] = plan->steps.items[i];
    plan->steps.count = kept;
}
