/* The teams of a reduction in a resident block. With only 16 warps to hide its latency, the best
 * form depends on the sizes in no simple way, so each is given a rough count of cycles. */
#include "base/numbers.h"
#include "compile/gpu/mapping.h"
#include "compile/kernel.h"

#include <math.h>

enum { CACHE_LINE_BYTES = 128 };
/* In cycles. */
static const double SHARED_LATENCY = 40, MEMORY_LATENCY = 600, SHUFFLE_LATENCY = 30;
static const double WHOLE_BLOCK_CYCLES = 200; /* for the barrier, and the sum over warps */

/* What a kernel does for each term. */
typedef struct {
    int instrs, results;
    int accesses; /* of values with an element for each term */
    int size;     /* the widest of their elements */
    double latency;
} Work;

/* This must not depend on which buffers have copies in shared memory, since the room for those
 * depends on the teams. */
static Work work_of(const Plan *plan, const Step *step, int results)
{
    const Kernel *kernel = &step->kernel;
    Work work = {kernel->instrs.count, results, .size = 1, .latency = SHARED_LATENCY};
    VEC_EACH (instr, kernel->instrs) {
        const Buffer *buffer = &plan->buffers.items[instr->buffer];
        if (!instr_reads_buffer(instr) || shape_count(buffer->shape) < kernel->count)
            continue;
        work.accesses++;
        work.size = (int)max64(work.size, storage_size(buffer->storage));
        if (buffer->space == SPACE_FIELD || step->mapping.partition.parts)
            work.latency = MEMORY_LATENCY;
    }
    work.accesses += step->mapping.teams.stores;
    return work;
}

/* The cache lines that one access by a warp touches. */
static double cache_lines_of(const Teams *teams, Work work)
{
    int bytes = teams->lanes * work.size;
    bool along = teams->reduction.inner == 1;
    int together = along ? (int)min64(teams->down, WARP_THREADS) : teams->across;
    bool unbroken = along ? teams->down >= teams_terms(teams)
                          : teams->down == 1 || teams->across >= teams_columns(teams);
    double runs = unbroken ? 1 : (double)WARP_THREADS / together;
    return fmax(runs, (double)WARP_THREADS * bytes / CACHE_LINE_BYTES);
}

/* A step is bound by one of three things: the latency of a warp's own chain of work, the rate at
 * which instructions issue, or its accesses to memory. */
static double cycles_of(const Teams *teams, Work work)
{
    int size = teams->across * teams->down;
    double warps = (double)ceil_div(teams_count(teams) * size, WARP_THREADS);
    double rounds = ceil(warps / RESIDENT_WARPS);
    double terms = (double)ceil_div(teams_terms(teams), teams->down);
    double shuffles = log2((double)min64(size, WARP_THREADS) / teams->across);
    double kept = teams->reduction.inner == 1 ? 1 : teams->lanes;
    bool whole = size > WARP_THREADS;
    double instrs = 20 + terms * (4 + (work.instrs + work.results) * teams->lanes) +
                    work.results * (whole ? 4 * kept + 2 * shuffles : kept * (2 * shuffles + 2));
    double issue = ceil(warps / WARP_SCHEDULERS) * instrs;
    double wait =
        rounds * (2 * instrs + ceil(terms / 4) * work.latency + shuffles * SHUFFLE_LATENCY);
    double memory = warps * terms * work.accesses * cache_lines_of(teams, work);
    /* The steps beside it compete for the schedulers. */
    return fmax(wait, fmax(issue, memory)) + issue / 4 + (whole ? rounds * WHOLE_BLOCK_CYCLES : 0);
}

int map_block_reduction(const Plan *plan, Step *step, int results)
{
    Work work = work_of(plan, step, results);
    Teams *best = &step->mapping.teams;
    double least = INFINITY;
    for (Teams teams = *best; teams.lanes > 0; teams.lanes /= 2) {
        for (teams.across = 1;
             teams.across <= WARP_THREADS && teams.across < 2 * teams_columns(&teams);
             teams.across *= 2) {
            for (int size = teams.across; size <= 2 * WARP_THREADS; size *= 2) {
                teams.down = (size > WARP_THREADS ? RESIDENT_THREADS : size) / teams.across;
                double cycles = cycles_of(&teams, work);
                if (cycles < least) {
                    least = cycles;
                    *best = teams;
                }
            }
        }
    }
    best->splits = 1;
    step->mapping.threads = teams_threads(best);
    return best->across * best->down > WARP_THREADS ? teams_shared_bytes(best, results) : 0;
}
