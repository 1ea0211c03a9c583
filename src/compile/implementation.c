#include "compile/implementation.h"

#include "base/numbers.h"

#include <math.h>

static const Implementation *const implementations[] = {
#define IMPLEMENTATION(name) &name##_implementation,
#include "compile/products/list.def"
#undef IMPLEMENTATION
};

static bool is_available(const Implementation *implementation, const Target *target, bool resident)
{
    if (implementation->runs == RUNS_ON_RANKS)
        return true;
    return (implementation->runs == RUNS_ON_CPU) == (target->architecture == 0) &&
           (resident || !implementation->resident);
}

static double cost_of(const Implementation *implementation, const Plan *plan,
                      const Product *product)
{
    bool forced = plan->target.engine == ENGINE_RESIDENT && implementation->runs == RUNS_IN_BLOCK;
    return forced || !implementation->cost ? 0 : implementation->cost(plan, product);
}

Choice implementation_choose(const Plan *plan, const Product *product, bool resident)
{
    Choice choice = {0};
    double least = INFINITY;
    for (int i = 0; i < COUNT_OF(implementations); i++) {
        const Implementation *candidate = implementations[i];
        if (!is_available(candidate, &plan->target, resident) || !candidate->handles ||
            !candidate->handles(&plan->target, product))
            continue;
        const char *refusal = candidate->refusal ? candidate->refusal(plan, product) : NULL;
        if (candidate->resident && !choice.not_resident)
            choice.not_resident =
                refusal ? refusal : "it is large enough for a library to be faster";
        double cost = refusal ? INFINITY : cost_of(candidate, plan, product);
        if (cost < least) {
            least = cost;
            choice.implementation = candidate;
        }
    }
    if (choice.implementation && choice.implementation->resident)
        choice.not_resident = NULL;
    return choice;
}

bool step_runs(const Step *step, Runs runs)
{
    return step->kind == STEP_PRODUCT && step->product.implementation->runs == runs;
}

bool step_has_epilogue(const Step *step)
{
    return step->kind == STEP_PRODUCT && step->product.implementation->takes_epilogue;
}

bool step_needs_shared_operands(const Step *step)
{
    return step->kind == STEP_PRODUCT && step->product.implementation->needs_shared_operands;
}
