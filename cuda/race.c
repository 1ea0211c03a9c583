/* Each entrant gets a back end of its own, with a few batches of the data and a state of zeros. All
 * compile side by side, but only one at a time has any device memory. Each has the memory map that
 * the job would have with it, so the job finds the winner's kernels in the cache. */
#include "race.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "base/threads.h"
#include "compile/gpu/launch.h"
#include "emit/emit.h"
#include "library/own.h"
#include "runtime/cache.h"

#include <math.h>
#include <string.h>

enum { SAMPLE_BATCHES = 4, LEAST_REPLAYS = 3 };

/* A rival must win by this much, so that noise seldom decides. */
static const double MARGIN = 0.97;
/* For each entrant. It is long enough for an idle card to raise its clock, and for some replays
 * that nothing disturbs. */
static const double TIMING_SECONDS = 0.04;
/* The longest that one replay of a graph should take. */
static const double REPLAY_SECONDS = 0.004;

/* What all the entrants of a race may cost to compile, so that a first run does not wait long. The
 * unit is emit_plan_cost's. It is about half a minute of processor time, or for a longer step one
 * unit for each of its microseconds. */
static double compiling_budget(const Rivals *rivals)
{
    const double least = 1300;
    return fmax(least, rivals->items[0].estimate_us);
}

int race_admit(Arena *arena, const Plan *begun, const Rivals *rivals, Plan *entrants)
{
    double budget = compiling_budget(rivals);
    int count = 0;
    for (; rivals->count > 1 && count < rivals->count; count++) {
        Plan *entrant = &entrants[count];
        Error ignored;
        *entrant = *begun;
        if (!plan_follow(arena, entrant, rivals->items[count], &ignored) || entrant->buckets.count)
            break;
        budget -= (double)emit_plan_cost(entrant);
        if (budget < 0)
            break;
    }
    return count;
}

/* Starts to compile an entrant. NULL if that fails. */
static CudaBackend *start_entrant(const CudaBackend *b, const Plan *entrant, const Plan *others,
                                  bool is_favourite)
{
    Backend *backend = NULL;
    Error ignored;
    if (!cuda_backend_open(b->gpu.ordinal, b->base.target.precision, ENGINE_AUTO, &backend,
                           &(bool){false}, &ignored))
        return NULL;
    CudaBackend *own = (CudaBackend *)backend;
    Arena *arena = &own->gpu.arena;
    SampleSet *samples = arena_copy(arena, b->job.sets, sizeof *samples);
    samples->count = min64(samples->count, (int64_t)SAMPLE_BATCHES * entrant->batch_size);
    Job job = b->job;
    job.sets = samples;
    job.set_count = 1;
    Plan *plans = arena_copy(arena, others, (size_t)job.routine_count * sizeof *plans);
    plans[0] = *entrant;
    cuda_take_job(own, &job);
    cuda_take_plans(own, plans);
    /* The favourite is the likeliest winner, so its other routines may as well compile now. */
    if (cuda_start_compiling(own, is_favourite ? job.routine_count : 1, &ignored))
        return own;
    backend->ops->close(backend);
    return NULL;
}

/* The seconds of a batch, over that many; infinite if they cannot be run. */
static double time_batches(CudaBackend *own, int64_t count)
{
    uint32_t samples = (uint32_t)own->job.sets->count;
    uint32_t rows = (uint32_t)own->base.plans->batch_size;
    Run run = {.cursor = {.samples = samples,
                          .batch_size = rows,
                          .batches_per_epoch = (uint32_t)max64(samples / rows, 1),
                          .accumulate = 1,
                          .shuffle = 1},
               .count = count};
    Error ignored;
    double began = clock_seconds();
    if (!own->base.ops->run(&own->base, &run, &ignored))
        return INFINITY;
    return (clock_seconds() - began) / (double)count;
}

/* The seconds of a batch, in the quickest of several replays of one graph. The first replay of each
 * size is slow, since it captures the graph. The first entrant sets `graph_batches` for all. */
static double time_entrant(CudaBackend *own, int64_t *graph_batches)
{
    if (*graph_batches == 0) {
        time_batches(own, 1);
        double batches = REPLAY_SECONDS / time_batches(own, 1);
        *graph_batches = batches >= MAX_FRAMES   ? MAX_FRAMES
                         : batches >= FEW_FRAMES ? FEW_FRAMES
                                                 : 1;
    }
    double least = time_batches(own, *graph_batches);
    double end = clock_seconds() + TIMING_SECONDS;
    for (int replay = 0; isfinite(least) && (replay < LEAST_REPLAYS || clock_seconds() < end);
         replay++)
        least = fmin(least, time_batches(own, *graph_batches));
    return least;
}

/* Loads, times and closes an entrant. Whoever times libraries' kernels takes the same lock. */
static double finish_entrant(CudaBackend *own, int64_t *graph_batches)
{
    Error ignored;
    double seconds = INFINITY;
    if (cuda_finish_loading(own, &ignored)) {
        int lock = cache_lock("choice");
        seconds = time_entrant(own, graph_batches);
        cache_unlock(lock);
    }
    own->base.ops->close(&own->base);
    return seconds;
}

static bool calls_libraries(const Plan *plan)
{
    VEC_EACH (launch, plan->launches)
        if (launch->kind == LAUNCH_LIBRARY)
            return true;
    return false;
}

static void build_probes(void *gpu)
{
    Arena scratch = {0};
    Error reported_later;
    own_kernels_build(&scratch, gpu, &(JitModule){0}, &reported_later);
    arena_free(&scratch);
}

/* An entrant checks its libraries' kernels only when its turn comes. The probes for that should
 * compile beside everything else, and they do by themselves only for the favourite. */
static bool needs_probes_later(const Plan *entrants, int count)
{
    int first = 0;
    while (first < count && !calls_libraries(&entrants[first]))
        first++;
    return first > 0 && first < count;
}

int race_run(const CudaBackend *b, const Plan *entrants, int count, const Plan *plans)
{
    Background probes = {0};
    if (needs_probes_later(entrants, count))
        background_start(&probes, build_probes, (void *)&b->gpu);
    CudaBackend *backends[MOST_RIVALS] = {0};
    for (int i = 0; i < count; i++)
        backends[i] = start_entrant(b, &entrants[i], plans, i == 0);
    background_wait(&probes);
    int winner = 0;
    double to_beat = INFINITY;
    int64_t graph_batches = 0;
    for (int i = 0; i < count; i++) {
        double seconds = backends[i] ? finish_entrant(backends[i], &graph_batches) : INFINITY;
        if (seconds < to_beat) {
            winner = i;
            to_beat = i == 0 ? MARGIN * seconds : seconds;
        }
    }
    return winner;
}
