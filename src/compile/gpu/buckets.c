/* A collective for each tensor would be all latency, and one for them all could not start until the
 * backward pass had ended. So all-reduces gather, in the order that their inputs are ready, into
 * buckets of a fixed size. The cuts depend on the plan alone, and so are the same on every rank. */
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/kernel.h"
#include "compile/passes.h"

bool step_is_all_reduce(const Step *step)
{
    return step->kind == STEP_PRODUCT && step->product.op == OP_ALL_REDUCE;
}

int *buckets_find_levels(Compiler *c, const int *writers, int *level_count)
{
    const Plan *plan = c->plan;
    int *levels = ARENA_ARRAY(c->scratch, int, plan->steps.count);
    *level_count = 0;
    for (int i = 0; i < plan->steps.count; i++) {
        Accesses reads = step_reads(plan, &plan->steps.items[i], c->scratch);
        VEC_EACH (read, reads) {
            int writer = writers[read->buffer];
            if (writer >= 0)
                levels[i] = (int)max64(
                    levels[i], levels[writer] + step_is_all_reduce(&plan->steps.items[writer]));
        }
        *level_count = (int)max64(*level_count, levels[i] + 1);
    }
    return levels;
}

int buckets_add_level(Compiler *c, const int *levels, int level)
{
    Plan *plan = c->plan;
    VEC(Step *) sums = {0};
    int needed = 0;
    for (int i = 0; i < plan->steps.count; i++) {
        if (levels[i] == level && step_is_all_reduce(&plan->steps.items[i])) {
            VEC_PUSH(c->scratch, sums, &plan->steps.items[i]);
            needed = (int)max64(needed, plan->steps.items[i].wave + 1);
        }
    }
    int64_t *ready = ARENA_ARRAY(c->scratch, int64_t, needed); /* bytes, in each wave */
    VEC_EACH (sum, sums)
        ready[(*sum)->wave] += buffer_bytes(plan, &plan->buffers.items[(*sum)->product.out]);

    int *sent = ARENA_ARRAY(c->scratch, int, needed); /* the wave that those bytes go in */
    Bucket bucket = {.needed = needed};
    for (int first = 0; bucket.wave < needed; bucket.wave++) {
        bucket.bytes += ready[bucket.wave];
        if (bucket.bytes < BUCKET_BYTES && bucket.wave + 1 < needed)
            continue;
        VEC_PUSH(c->arena, plan->buckets, bucket);
        bucket.bytes = 0;
        while (first <= bucket.wave)
            sent[first++] = bucket.wave;
    }
    VEC_EACH (sum, sums)
        (*sum)->wave = sent[(*sum)->wave];
    return needed;
}

void buckets_list_steps(Compiler *c)
{
    Plan *plan = c->plan;
    Bucket *bucket = plan->buckets.items;
    for (int i = 0; i < plan->steps.count; i++) {
        if (!step_is_all_reduce(&plan->steps.items[i]))
            continue;
        while (bucket->wave < plan->steps.items[i].wave)
            bucket++;
        VEC_PUSH(c->arena, bucket->steps, i);
    }
}
