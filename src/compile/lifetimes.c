#include "compile/lifetimes.h"

#include "base/numbers.h"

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
