/* Finds a layout that fits, and makes a resident launch's steps and fetches follow it. */
#include "compile/gpu/layout.h"
#include "base/numbers.h"
#include "compile/gpu/resident.h"
#include "compile/implementation.h"
#include "compile/kernel.h"

#include <stdlib.h>

/* How often crowded phases are stretched, before a product is blamed. */
enum { MOST_STRETCHES = 3 };

static void add_fetch(Layout *l, const Copy *copy, int to)
{
    int64_t row_bytes = shape_count(copy->shared.shape) * storage_size(copy->shared.storage);
    /* Buffers are aligned and padded, but their rows are not. */
    int chunk = copy->shared.shape.batched ? (int)gcd64(row_bytes, ACCESS_BYTES) : ACCESS_BYTES;
    VEC_PUSH(l->c->arena, l->launch->fetches,
             (Fetch){copy->buffer, to, copy->start, phase_of(copy->first),
                     (int)(buffer_rows(l->plan, &copy->shared) * ceil_div(row_bytes, chunk)),
                     .chunk_bytes = chunk});
}

static int compare_fetches(const void *left, const void *right)
{
    const Fetch *a = left;
    const Fetch *b = right;
    if (a->phase != b->phase)
        return a->phase - b->phase;
    return a->needed != b->needed ? a->needed - b->needed : a->to - b->to;
}

static void order_fetches(Launch *launch)
{
    if (launch->fetches.count)
        qsort(launch->fetches.items, (size_t)launch->fetches.count, sizeof(Fetch), compare_fetches);
    /* From the last warp down, away from the steps, which are dealt out from the first. */
    for (int i = 0; i < launch->fetches.count; i++)
        launch->fetches.items[i].first_warp = RESIDENT_WARPS - 1 - i % (RESIDENT_WARPS / 2);
}

/* Makes the kernel write its results to their copies, and to device memory only those that are read
 * there: by a later launch, or by a step or a fetch of this one. */
static void redirect_results(Layout *l, Step *step, const Table *copies, const Table *read_outside)
{
    Kernel *kernel = &step->kernel;
    for (int i = 0, count = kernel->results.count; i < count; i++) {
        Result result = kernel->results.items[i];
        const Readers *readers = &l->c->readers[result.buffer];
        if (readers->by_library && l->plan->buffers.items[result.buffer].shape.batched)
            VEC_PUSH(l->c->arena, l->launch->cleared, result.buffer);
        int copy = table_get(copies, &result.buffer, sizeof(int));
        if (copy == TABLE_ABSENT)
            continue;
        kernel->results.items[i].buffer = copy;
        /* A tile would reach device memory in runs far shorter than a cache line. */
        if (step_needs_shared_operands(step))
            result.via = copy;
        if (readers->last_wave > l->launch->wave ||
            table_get(read_outside, &result.buffer, sizeof(int)) != TABLE_ABSENT)
            VEC_PUSH(l->c->arena, kernel->results, result);
    }
}

static void redirect(Layout *l)
{
    Table made = {.arena = l->c->scratch}; /* from a buffer that the launch writes to its copy */
    VEC_EACH (copy, l->copies) {
        if (copy->first == copy->stop)
            continue;
        int shared = compiler_add_buffer(l->c, copy->shared);
        if (copy->buffer < 0) {
            copy->first->step->mapping.workspace = shared;
            continue;
        }
        if (copy->fetched)
            add_fetch(l, copy, shared);
        else
            table_intern(&made, &copy->buffer, sizeof(int), shared);
        for (const Use *use = copy->first; use < copy->stop; use++)
            *use->buffer = shared;
    }
    order_fetches(l->launch);

    Table read_outside = {.arena = l->c->scratch};
    VEC_EACH (fetch, l->launch->fetches)
        table_intern(&read_outside, &fetch->from, sizeof(int), 1);
    VEC_EACH (index, l->launch->steps) {
        Accesses reads = step_reads(l->plan, &l->plan->steps.items[*index], l->c->scratch);
        VEC_EACH (read, reads)
            table_intern(&read_outside, &read->buffer, sizeof(int), 1);
    }
    VEC_EACH (index, l->launch->steps)
        redirect_results(l, &l->plan->steps.items[*index], &made, &read_outside);
}

static bool gives_weights(const Step *step)
{
    return step_needs_shared_operands(step) && step->product.gives == GIVES_W;
}

/* Makes two phases of one that needs too much shared memory. Its weight gradients then run apart
 * from its other products, or else an empty phase follows it, in which spilled values can be
 * fetched. False if neither would change anything. */
static bool stretch_phase(Plan *plan, Launch *launch, int phase)
{
    Step *steps = plan->steps.items;
    int *order = launch->steps.items;
    int products[2] = {0};
    int here = 0;
    int next = 0;
    VEC_EACH (index, launch->steps) {
        const Step *step = &steps[*index];
        here += step->mapping.phase == phase;
        next += step->mapping.phase == phase + 1;
        products[gives_weights(step)] +=
            step->mapping.phase == phase && step_needs_shared_operands(step);
    }
    bool splits = products[0] && products[1];
    if (!splits && (!here || !next))
        return false;
    for (int i = 0; i < launch->steps.count; i++) {
        int index = order[i];
        int *own = &steps[index].mapping.phase;
        *own += *own > phase || (*own == phase && splits && !gives_weights(&steps[index]));
        int at = i;
        for (; at > 0 && steps[order[at - 1]].mapping.phase > *own; at--)
            order[at] = order[at - 1];
        order[at] = index;
    }
    return true;
}

bool launch_lay_out(Compiler *c, Launch *launch)
{
    Layout l = layout_start(c, launch);
    for (int attempt = 0; !layout_fit(&l); attempt++, l = layout_start(c, launch)) {
        bool stretched = false;
        for (int i = l.crowded.count - 1; i >= 0 && attempt < MOST_STRETCHES; i--)
            stretched |= stretch_phase(c->plan, launch, l.crowded.items[i]);
        if (stretched)
            continue;
        VEC_EACH (phase, l.crowded)
            layout_blame(&l, *phase);
        return false;
    }
    redirect(&l);
    /* A launch that starts early finds most multiprocessors busy, and its blocks would crowd on to
     * the few that are not. Asking for over half of the shared memory keeps them one to each. */
    const Target *target = &c->plan->target;
    if (launch->blocks > 1 && launch->blocks <= target->processors)
        launch->idle_shared_bytes =
            (int)max64(target->shared_bytes / 2 + 1024 - launch->shared_bytes, 0);
    launch->shared_bytes += launch->idle_shared_bytes;
    return true;
}
