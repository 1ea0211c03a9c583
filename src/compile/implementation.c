#include "compile/implementation.h"

#include "base/numbers.h"

#include <math.h>

static const Implementation *const implementations[] = {
#define IMPLEMENTATION(name) &name##_implementation,
#include "compile/products/list.def"
#undef IMPLEMENTATION
};

static bool is_available(const Implementation *implementation, const Plan *plan)
{
    if (implementation->runs == RUNS_ON_RANKS)
        return true;
    return (implementation->runs == RUNS_ON_CPU) == (plan->target.architecture == 0) &&
           (plan->strategy.resident || !implementation->resident);
}

/* Under `engine: resident`, what runs in a block gets a negative cost, and so beats all that does
 * not. The mapping keeps the order of those costs. */
static double cost_of(const Implementation *implementation, const Plan *plan,
                      const Product *product)
{
    bool forced = plan->target.engine == ENGINE_RESIDENT && implementation->runs == RUNS_IN_BLOCK &&
                  (product->gives != GIVES_W || product->op == OP_CONV);
    double cost = implementation->cost ? implementation->cost(plan, product) : 0;
    return forced ? -1 / (1 + cost) : cost;
}

Choice implementation_choose(const Plan *plan, const Product *product, bool too_large)
{
    Choice choice = {0};
    double least = INFINITY;
    for (int i = 0; i < COUNT_OF(implementations); i++) {
        const Implementation *candidate = implementations[i];
        if (!is_available(candidate, plan) || !candidate->handles ||
            !candidate->handles(&plan->target, product))
            continue;
        const char *refusal = candidate->refusal ? candidate->refusal(plan, product) : NULL;
        if (too_large && candidate->runs == RUNS_IN_BLOCK)
            refusal = "its operands do not fit in shared memory beside the others";
        if (candidate->resident && !choice.not_resident)
            choice.not_resident =
                refusal ? refusal : "it is large enough to be faster in a launch of its own";
        double cost = refusal ? INFINITY : cost_of(candidate, plan, product);
        if (cost < least) {
            least = cost;
            choice.implementation = candidate;
        }
    }
    /* A user need not hear of what keeps the rows in their blocks, or has no place in a block
     * anyway. */
    const Implementation *chosen = choice.implementation;
    if (chosen &&
        (chosen->runs == RUNS_IN_BLOCK || chosen->runs == RUNS_AS_KERNELS ||
         (chosen->resident && (product->gives == GIVES_W || !op_is_contraction(product->op)))))
        choice.not_resident = NULL;
    return choice;
}

bool product_can_sum_columns(const Plan *plan, const Product *product)
{
    const Implementation *implementation = product->implementation;
    return implementation->can_sum_columns && implementation->can_sum_columns(plan, product);
}

bool step_runs(const Step *step, Runs runs)
{
    return step->kind == STEP_PRODUCT && step->product.implementation->runs == runs;
}

bool step_breaks_launches(const Step *step)
{
    return step_runs(step, RUNS_IN_LIBRARY) ||
           (step_runs(step, RUNS_IN_GRID) && step->product.implementation->breaks_launches &&
            (step->kernel.batched || step->product.op == OP_CONV));
}

bool step_has_epilogue(const Step *step)
{
    return step->kind == STEP_PRODUCT && step->product.implementation->takes_epilogue;
}

bool step_sums_columns(const Step *step)
{
    return step_has_epilogue(step) && step->product.implementation->can_sum_columns &&
           step->product.more[0] >= 0;
}

bool step_needs_shared_operands(const Step *step)
{
    return step->kind == STEP_PRODUCT && step->product.implementation->needs_shared_operands;
}

bool step_streams_weights(const Step *step)
{
    return step_needs_shared_operands(step) && step->mapping.tiling.stages;
}
