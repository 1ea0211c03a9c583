/* Giving up copies until the rest fit in a block's shared memory. */
#include "base/numbers.h"
#include "compile/gpu/layout.h"
#include "compile/gpu/resident.h"
#include "compile/kernel.h"
#include "compile/lifetimes.h"

enum {
    LEAST_SPILL_BYTES = 512,   /* anything smaller is not worth it */
    MOST_PACKED_COPIES = 1024, /* past this, lifetimes_pack would take too long */
};

static int last_phase(const Copy *copy)
{
    return phase_of(copy->stop - 1);
}

static int64_t bytes_of(const Layout *l, const Copy *copy)
{
    return copy->first < copy->stop ? round_up(buffer_bytes(l->plan, &copy->shared), ACCESS_BYTES)
                                    : 0;
}

static bool is_live(const Copy *copy, int phase)
{
    return copy->first < copy->stop && copy->start <= phase && phase <= last_phase(copy);
}

/* What it takes to do without the copy in this phase. A use in the next is too soon for a fetch. */
static Spill spill_at(const Copy *copy, int phase)
{
    /* Every block makes an unbatched value for itself, so none can read another's. */
    if (copy->buffer < 0 || (!copy->fetched && !copy->shared.shape.batched))
        return SPILL_NEVER;
    Spill spill = SPILL_FREE;
    for (const Use *use = copy->first; use < copy->stop; use++)
        if ((phase_of(use) == phase || phase_of(use) == phase + 1) && use->spill > spill)
            spill = use->spill;
    return spill;
}

/* Ends a copy before the phase, and has another fetched for its later uses. A product that needs it
 * in between streams it. */
static void spill(Layout *l, int number, int phase)
{
    Copy later = l->copies.items[number];
    while (later.first < later.stop && phase_of(later.first) < phase)
        later.first++;
    l->copies.items[number].stop = later.first;
    for (; later.first < later.stop && phase_of(later.first) <= phase + 1; later.first++) {
        if (later.first->spill == SPILL_STREAMS) {
            later.first->step->mapping.tiling.stages = 1;
            layout_add_workspace(l, later.first->step);
        }
    }
    layout_add_fetched(l, later, phase + 1);
}

/* The copy whose loss costs least, and of those the largest; or -1. One that is being fetched early
 * costs nothing at all. */
static int choose_spill(const Layout *l, int phase)
{
    int best = -1;
    int64_t best_rank = 0;
    for (int i = 0; i < l->copies.count; i++) {
        const Copy *copy = &l->copies.items[i];
        Spill spill = is_live(copy, phase) ? spill_at(copy, phase) : SPILL_NEVER;
        int64_t bytes = bytes_of(l, copy);
        /* Small weights take less room than the rings that would stream them. */
        if (spill == SPILL_NEVER ||
            (double)bytes <= (spill == SPILL_STREAMS ? resident_ring_bytes(l->plan, (double)bytes)
                                                     : LEAST_SPILL_BYTES))
            continue;
        bool early = spill == SPILL_FREE && copy->fetched && phase_of(copy->first) > phase;
        int64_t rank = ((int64_t)(SPILL_NEVER - spill + early) << 40) + bytes;
        /* What can never fit goes first, so that nothing is spilled for its sake. */
        if (bytes > resident_shared_bytes(l->plan))
            return i;
        if (rank > best_rank) {
            best = i;
            best_rank = rank;
        }
    }
    return best;
}

void layout_blame(Layout *l, int phase)
{
    const Use *worst = NULL;
    int64_t most = 0;
    VEC_EACH (copy, l->copies) {
        for (const Use *use = copy->first; is_live(copy, phase) && use < copy->stop; use++) {
            bool near = phase_of(use) == phase || phase_of(use) == phase + 1;
            /* A weight's gradient can leave without breaking the launch in two. */
            int64_t weight = bytes_of(l, copy) * (use->step->product.gives == GIVES_W ? 4 : 1);
            if (near && use->by_product && weight > most) {
                worst = use;
                most = weight;
            }
        }
    }
    if (worst)
        compiler_blame(l->c, worst->step->product.source);
}

static int64_t live_bytes(const Layout *l, int phase)
{
    int64_t bytes = 0;
    VEC_EACH (copy, l->copies)
        bytes += is_live(copy, phase) ? bytes_of(l, copy) : 0;
    return bytes;
}

static bool spill_to(Layout *l, int64_t room)
{
    const Step *last = &l->plan->steps.items[l->launch->steps.items[l->launch->steps.count - 1]];
    for (int phase = 0; phase <= last->mapping.phase; phase++) {
        while (live_bytes(l, phase) > room) {
            int number = choose_spill(l, phase);
            if (number < 0) {
                VEC_PUSH(l->c->scratch, l->crowded, phase);
                break;
            }
            spill(l, number, phase);
        }
    }
    return l->crowded.count == 0;
}

/* Gives the copies their offsets, and returns the bytes that they need. */
static int64_t place(Layout *l, int64_t room)
{
    int count = l->copies.count;
    Lifetime *lifetimes = ARENA_ARRAY(l->c->scratch, Lifetime, count);
    for (int i = 0; i < count; i++) {
        const Copy *copy = &l->copies.items[i];
        if (copy->first < copy->stop)
            lifetimes[i] = (Lifetime){(int)max64(copy->start, 0), last_phase(copy),
                                      .bytes = bytes_of(l, copy)};
    }
    int64_t bytes = lifetimes_place(lifetimes, count, ACCESS_BYTES, l->c->scratch);
    if (bytes > room && count <= MOST_PACKED_COPIES)
        bytes = lifetimes_pack(lifetimes, count, ACCESS_BYTES, l->c->scratch);
    for (int i = 0; i < count; i++)
        l->copies.items[i].shared.offset = l->launch->zero_bytes + lifetimes[i].offset;
    return bytes;
}

/* Holes between the copies waste some room, so it may take a few tries, each aiming a little
 * lower. */
bool layout_fit(Layout *l)
{
    const int64_t room = resident_shared_bytes(l->plan) - l->launch->zero_bytes;
    for (int64_t aim = room;; aim -= room / 32) {
        int64_t bytes = place(l, room);
        if (bytes <= room) {
            l->launch->shared_bytes = (int)(l->launch->zero_bytes + bytes);
            return true;
        }
        if (aim <= 0 || !spill_to(l, aim))
            return false;
    }
}
