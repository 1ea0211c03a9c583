/* Finds the waves in which each scratch buffer is needed, and gives it an offset. */
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/implementation.h"
#include "compile/kernel.h"
#include "compile/lifetimes.h"
#include "compile/passes.h"

#include <limits.h>

static void keep_until(Lifetime *lifetime, int wave)
{
    lifetime->last = (int)max64(lifetime->last, wave);
}

/* Whether the step's result 1 can take the place of its first operand: nothing else may read that
 * in the same wave or later. */
static bool can_overwrite(Compiler *c, const Step *step, const Lifetime *lifetimes)
{
    const Product *product = &step->product;
    if (step->kind != STEP_PRODUCT || !product->implementation->works_in_place ||
        product->more[0] < 0 || lifetimes[product->in[0]].last > step->wave ||
        lifetimes[product->in[0]].bytes != lifetimes[product->more[0]].bytes)
        return false;
    VEC_EACH (launch, c->plan->launches) {
        if (launch->wave > step->wave ||
            max64(launch->wave + 1, launch->trails_until) <= step->wave)
            continue;
        VEC_EACH (fetch, launch->fetches)
            if (fetch->from == product->in[0])
                return false;
        VEC_EACH (index, launch->steps) {
            Accesses reads = step_reads(c->plan, &c->plan->steps.items[*index], c->scratch);
            VEC_EACH (read, reads)
                if (read->buffer == product->in[0] && &c->plan->steps.items[*index] != step)
                    return false;
        }
    }
    return true;
}

/* Gives the buffers their offsets. A result that overwrites an operand takes no room of its own,
 * and makes the operand live longer. */
static void place_scratch(Compiler *c, Lifetime *lifetimes)
{
    Plan *plan = c->plan;
    VEC(const Product *) in_place = {0};
    VEC_EACH (step, plan->steps) {
        if (!can_overwrite(c, step, lifetimes))
            continue;
        VEC_PUSH(c->scratch, in_place, &step->product);
        lifetimes[step->product.in[0]].last = lifetimes[step->product.more[0]].last;
        lifetimes[step->product.more[0]].bytes = 0;
    }
    plan->scratch_bytes = lifetimes_place(lifetimes, plan->buffers.count, PLAN_ALIGN, c->scratch);
    VEC_EACH (product, in_place)
        lifetimes[(*product)->more[0]].offset = lifetimes[(*product)->in[0]].offset;
    for (int i = 0; i < plan->buffers.count; i++)
        if (plan->buffers.items[i].space == SPACE_SCRATCH)
            plan->buffers.items[i].offset = lifetimes[i].offset;
}

void pass_place(Compiler *c)
{
    Plan *plan = c->plan;
    Lifetime *lifetimes = ARENA_ARRAY(c->scratch, Lifetime, plan->buffers.count);
    VEC_EACH (step, plan->steps) {
        Accesses writes = step_writes(step, c->scratch);
        Accesses reads = step_reads(plan, step, c->scratch);
        if (step->mapping.workspace)
            VEC_PUSH(c->scratch, writes, (Access){.buffer = step->mapping.workspace});
        VEC_EACH (write, writes) {
            const Buffer *buffer = &plan->buffers.items[write->buffer];
            if (buffer->space == SPACE_SCRATCH)
                lifetimes[write->buffer] =
                    (Lifetime){step->wave, step->wave, .bytes = buffer_bytes(plan, buffer)};
        }
        VEC_EACH (read, reads)
            lifetimes[read->buffer].last = step->wave;
    }
    VEC_EACH (launch, plan->launches) {
        VEC_EACH (fetch, launch->fetches)
            keep_until(&lifetimes[fetch->from], launch->wave);
        const Product *product = &plan->steps.items[launch->steps.items[0]].product;
        for (int i = 0; launch->trails_until && i < product_arity(product); i++)
            keep_until(&lifetimes[product->in[i]], launch->trails_until - 1);
    }
    VEC_EACH (bucket, plan->buckets)
        VEC_EACH (index, bucket->steps)
            keep_until(&lifetimes[plan->steps.items[*index].product.in[0]], bucket->needed - 1);
    for (int i = 0; i < plan->graph->outputs.count; i++)
        lifetimes[plan->outputs[i]].last = INT_MAX;
    place_scratch(c, lifetimes);
}
