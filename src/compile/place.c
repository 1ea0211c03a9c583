#include "compile/place.h"

#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/implementation.h"
#include "compile/kernel.h"
#include "compile/passes.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* A lifetime's start or end. */
typedef struct {
    int64_t moment; /* twice the moment; ends are odd, so they follow that moment's starts */
    int64_t bytes;
    int lifetime;
} Event;

typedef struct {
    int64_t start, stop;
} Hole;

/* In order of address. The last one has no end. */
typedef VEC(Hole) Holes;

static int compare_events(const void *left, const void *right)
{
    const Event *a = left;
    const Event *b = right;
    if (a->moment != b->moment)
        return a->moment < b->moment ? -1 : 1;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return a->lifetime - b->lifetime;
}

static void remove_hole(Holes *holes, Hole *hole)
{
    memmove(hole, hole + 1, (size_t)(holes->items + --holes->count - hole) * sizeof *hole);
}

/* From the smallest hole that is large enough. */
static int64_t take(Holes *holes, int64_t bytes)
{
    Hole *best = &holes->items[holes->count - 1];
    VEC_EACH (hole, *holes)
        if (hole->stop - hole->start >= bytes &&
            hole->stop - hole->start < best->stop - best->start)
            best = hole;
    int64_t offset = best->start;
    best->start += bytes;
    if (best->start == best->stop)
        remove_hole(holes, best);
    return offset;
}

static void release(Holes *holes, Hole freed, Arena *scratch)
{
    VEC_PUSH(scratch, *holes, freed);
    Hole *hole = &holes->items[holes->count - 1];
    for (; hole > holes->items && hole[-1].start > freed.start; hole--)
        *hole = hole[-1];
    *hole = freed;
    if (hole[1].start == hole->stop) {
        hole->stop = hole[1].stop;
        remove_hole(holes, hole + 1);
    }
    if (hole > holes->items && hole[-1].stop == hole->start) {
        hole[-1].stop = hole->stop;
        remove_hole(holes, hole);
    }
}

int64_t lifetimes_place(Lifetime *lifetimes, int count, int64_t align, Arena *scratch)
{
    Event *events = ARENA_ARRAY(scratch, Event, 2 * (size_t)count);
    size_t total = 0;
    for (int i = 0; i < count; i++) {
        int64_t bytes = round_up(lifetimes[i].bytes, align);
        if (bytes) {
            events[total++] = (Event){2 * (int64_t)lifetimes[i].first, bytes, i};
            events[total++] = (Event){2 * (int64_t)lifetimes[i].last + 1, bytes, i};
        }
    }
    qsort(events, total, sizeof *events, compare_events);

    Holes holes = {0};
    VEC_PUSH(scratch, holes, (Hole){0, INT64_MAX});
    int64_t peak = 0;
    for (const Event *event = events; event < events + total; event++) {
        int64_t *offset = &lifetimes[event->lifetime].offset;
        if (event->moment % 2)
            release(&holes, (Hole){*offset, *offset + event->bytes}, scratch);
        else
            *offset = take(&holes, event->bytes);
        peak = max64(peak, *offset + event->bytes);
    }
    return peak;
}

static int largest_first(const void *left, const void *right)
{
    const Lifetime *a = *(Lifetime *const *)left;
    const Lifetime *b = *(Lifetime *const *)right;
    return a->bytes != b->bytes ? (a->bytes > b->bytes ? -1 : 1) : (a > b) - (a < b);
}

int64_t lifetimes_pack(Lifetime *lifetimes, int count, int64_t align, Arena *scratch)
{
    Lifetime **order = ARENA_ARRAY(scratch, Lifetime *, count);
    for (int i = 0; i < count; i++)
        order[i] = &lifetimes[i];
    qsort(order, (size_t)count, sizeof(Lifetime *), largest_first);
    int64_t peak = 0;
    /* Those before `placed` are kept in the order of their offsets. */
    for (int placed = 0; placed < count; placed++) {
        Lifetime *next = order[placed];
        next->offset = 0;
        for (int i = 0; i < placed && order[i]->offset < next->offset + next->bytes; i++)
            if (order[i]->first <= next->last && next->first <= order[i]->last)
                next->offset =
                    max64(next->offset, round_up(order[i]->offset + order[i]->bytes, align));
        int at = placed;
        for (; at > 0 && order[at - 1]->offset > next->offset; at--)
            order[at] = order[at - 1];
        order[at] = next;
        peak = max64(peak, round_up(next->offset + next->bytes, align));
    }
    return peak;
}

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

/* Places the lifetimes. A result that overwrites an operand lengthens that one's instead. */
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
        for (int i = 0; launch->trails_until && i < 2; i++)
            keep_until(&lifetimes[plan->steps.items[launch->steps.items[0]].product.in[i]],
                       launch->trails_until - 1);
    }
    VEC_EACH (bucket, plan->buckets)
        VEC_EACH (index, bucket->steps)
            keep_until(&lifetimes[plan->steps.items[*index].product.in[0]], bucket->needed - 1);
    for (int i = 0; i < plan->graph->outputs.count; i++)
        lifetimes[plan->outputs[i]].last = INT_MAX;
    place_scratch(c, lifetimes);
}
