/* Nothing in the backward pass waits for a weight's gradient, so its launch can trail: see
 * Launch.trails_until. It then fills the multiprocessors that the short kernels between two
 * products leave idle. */
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/implementation.h"
#include "compile/passes.h"

/* One of our own gradients must leave its wave's fused launch to trail. That pays beside a library,
 * or if this many waves of short kernels follow, as they do for a batch norm's gradient. */
enum { LEAST_SHORT_WAVES = 3 };

/* The wave that first reads the step's result, if that is a weight's gradient which could trail; or
 * else 0. */
static int needed_in(const Compiler *c, const Step *step)
{
    bool own = step_runs(step, RUNS_IN_GRID) && step->product.op == OP_CONV;
    if (!own && !step_runs(step, RUNS_IN_LIBRARY))
        return 0;
    int result = own ? step->kernel.results.items[0].buffer : step->product.out;
    int needed = c->readers[result].first_wave;
    return !c->plan->buffers.items[result].shape.batched && needed > step->wave + 1 ? needed : 0;
}

bool trailing_needs_own_launch(const Compiler *c, const Step *step)
{
    if (!step_runs(step, RUNS_IN_GRID) || !needed_in(c, step))
        return false;
    const Step *steps = c->plan->steps.items;
    const Step *other = step;
    while (other > steps && other[-1].wave == step->wave)
        other--;
    bool beside_library = false;
    bool product_follows = false;
    for (; other < steps + c->plan->steps.count && other->wave <= step->wave + LEAST_SHORT_WAVES;
         other++) {
        /* Only one launch of a wave can trail. */
        if (other->wave == step->wave && other != step && needed_in(c, other) &&
            (other < step || step_runs(other, RUNS_IN_LIBRARY)))
            return false;
        beside_library |= other->wave == step->wave && step_runs(other, RUNS_IN_LIBRARY);
        product_follows |= other->wave > step->wave && step_breaks_launches(other);
    }
    return beside_library || !product_follows;
}

/* A gradient must end when the next one starts, which bounds how long its operands are kept. */
void trailing_choose(Compiler *c)
{
    Plan *plan = c->plan;
    Launch *trailing = NULL;
    VEC_EACH (launch, plan->launches) {
        const Step *step = &plan->steps.items[launch->steps.items[0]];
        int needed = launch->kind == LAUNCH_LIBRARY || trailing_needs_own_launch(c, step)
                         ? needed_in(c, step)
                         : 0;
        if (!needed || (trailing && trailing->wave == launch->wave))
            continue;
        if (trailing)
            trailing->trails_until = (int)min64(trailing->trails_until, launch->wave + 1);
        trailing = launch;
        trailing->trails_until = needed;
    }
}
