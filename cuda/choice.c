#include "choice.h"

#include "base/version.h"
#include "compile/gpu/estimate.h"
#include "compile/gpu/packing.h"
#include "race.h"
#include "runtime/cache.h"
#include "runtime/headers.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* See short_run_entry. */
static const double LARGE_STEP_SECONDS = 0.5e-3, SHORT_RUN_SECONDS = 10;

/* A choice is saved as "plan-HASH=NUMBERS ". This is the part up to the numbers, and says which
 * card, precision and batch size it is for. It leaves the graph out, so that a resume with another
 * metric, say, keeps its plan. */
static const char *label_of(CudaBackend *b, int batch_size)
{
    const Target *target = &b->base.target;
    Arena *arena = &b->gpu.arena;
    const char *card = arena_format(arena, "%s, %d, %d, %d, %d", b->gpu.name, target->processors,
                                    target->precision, target->block_rows, batch_size);
    return arena_format(arena, "plan-%016" PRIx64 "=", cache_key_add(0, card));
}

static const char *plan_entry(CudaBackend *b, const Plan *plan)
{
    Strategy strategy = plan->strategy;
    return arena_format(&b->gpu.arena, "%s%d,%d,%d,%" PRId64 ",%d,%d ",
                        label_of(b, plan->batch_size), plan->target.engine, strategy.resident,
                        strategy.block_rows, strategy.block_elements, strategy.paired,
                        strategy.tiled);
}

/* The text may be a checkpoint's, so nothing in it is taken on trust. */
static bool find_entry(const char *text, const char *label, Candidate *found)
{
    enum { ENGINE, RESIDENT, ROWS, ELEMENTS, PAIRED, TILED, NUMBERS };
    char *at = text ? strstr(text, label) : NULL;
    if (!at)
        return false;
    at += strlen(label) - 1;
    long numbers[NUMBERS];
    for (int i = 0; i < NUMBERS; i++) {
        numbers[i] = *at ? strtol(at + 1, &at, 10) : -1;
        if (numbers[i] < 0 || numbers[i] > INT32_MAX)
            return false;
    }
    *found = (Candidate){(Engine)numbers[ENGINE],
                         .strategy = {numbers[RESIDENT] != 0, (int)numbers[ROWS], numbers[ELEMENTS],
                                      numbers[PAIRED] != 0, numbers[TILED] != 0}};
    return numbers[ENGINE] <= ENGINE_RESIDENT;
}

/* Completes the plan as the text says, if it says anything that will do. */
static bool follow_entry(CudaBackend *b, const char *text, Plan *plan)
{
    Candidate candidate;
    Plan followed = *plan;
    Error ignored;
    if (!find_entry(text, label_of(b, plan->batch_size), &candidate) ||
        !plan_follow(&b->gpu.arena, &followed, candidate, &ignored))
        return false;
    *plan = followed;
    return true;
}

/* The cache's key: the label, this build's kernels, and the graph without its constants. So runs
 * that differ only in a seed or a rate get the same choice. */
static CacheKey graph_key(CudaBackend *b, const Plan *plan)
{
    CacheKey key = cache_key_add(cache_key_add(0, NNTRAIN_VERSION), label_of(b, plan->batch_size));
    DeviceHeaders headers = device_headers(&b->gpu.arena);
    VEC_EACH (text, headers.texts)
        key = cache_key_add(key, *text);
    VEC_EACH (node, plan->graph->nodes) {
        const int32_t form[] = {node->op, node->shape.batched, node->storage};
        key = hash_bytes(key, form, sizeof form);
        key = hash_bytes(key, node->shape.dim, (size_t)node->shape.rank * sizeof(int64_t));
        if (op_kind(node->op) != OP_KIND_SOURCE)
            key = hash_bytes(key, &node->as, sizeof node->as);
    }
    return key;
}

/* NULL if the cache has none. */
static const char *cached_entry(CudaBackend *b, CacheKey key)
{
    Bytes cached;
    return cache_get(&b->gpu.arena, "plan", key, &cached)
               ? arena_substring(&b->gpu.arena, (const char *)cached.data, cached.size)
               : NULL;
}

static void cache_entry(CacheKey key, const char *entry)
{
    cache_put("plan", key, (Bytes){(const uint8_t *)entry, strlen(entry)});
}

/* Makes `made` the plan, unless another process has made its choice in the meantime. */
static void settle(CudaBackend *b, CacheKey key, Plan made, Plan *plan)
{
    int lock = cache_lock("plan");
    if (!follow_entry(b, cached_entry(b, key), plan)) {
        cache_entry(key, plan_entry(b, &made));
        *plan = made;
    }
    cache_unlock(lock);
}

static bool cache_is_writable(void)
{
    int lock = cache_lock("plan");
    cache_unlock(lock);
    return lock >= 0;
}

/* Races the rivals for `plans[0]`, which has only been begun. */
static int fastest_rival(const CudaBackend *b, const Plan *plans, const Rivals *rivals)
{
    Arena scratch = {0};
    Plan entrants[MOST_RIVALS];
    int count = race_admit(&scratch, plans, rivals, entrants);
    int winner = count > 1 ? race_run(b, entrants, count, plans) : 0;
    arena_free(&scratch);
    return winner;
}

static bool time_rivals(CudaBackend *b, const Plan *plans, Plan *winner, Error *error)
{
    Rivals rivals;
    return plan_find_rivals(plans, &rivals, error) &&
           plan_follow(&b->gpu.arena, winner, rivals.items[fastest_rival(b, plans, &rivals)],
                       error);
}

/* Gives the entry of a plan that suits the job whatever a race would find, or else "". */
typedef const char *Exception(CudaBackend *b, const Plan *plan, const Plan *favourite,
                              Arena *scratch);

static const char *packed_entry(CudaBackend *b, const Plan *plan, const Plan *favourite,
                                Arena *scratch)
{
    Plan packed = *plan;
    return plan_pack(scratch, favourite, &packed) ? plan_entry(b, &packed) : "";
}

/* The run's batches, rounded up to a power of two so that runs of like lengths share an entry. */
static double rough_length(const CudaBackend *b)
{
    return b->job.batches > 0 ? exp2(ceil(log2(b->job.batches))) : INFINITY;
}

/* A large model's rivals take seconds to compile and seldom win. So unless they have been raced
 * already, a short run keeps the favourite. */
static const char *short_run_entry(CudaBackend *b, const Plan *plan, const Plan *favourite,
                                   Arena *scratch)
{
    double seconds = 1e-6 * plan_estimate_us(favourite, scratch);
    bool is_short = seconds > LARGE_STEP_SECONDS && seconds * rough_length(b) < SHORT_RUN_SECONDS;
    return is_short && !cached_entry(b, graph_key(b, plan)) ? plan_entry(b, favourite) : "";
}

/* What it gives is cached, so that the same command follows the same plan, and needs no search. */
static bool follow_exception(CudaBackend *b, CacheKey key, Exception *exception, Plan *plan)
{
    const char *entry = cached_entry(b, key);
    if (!entry) {
        Arena scratch = {0};
        Plan favourite = *plan;
        Error reported_later;
        bool found = plan_search(&scratch, &favourite, &(Candidates){0}, &reported_later);
        entry = found ? exception(b, plan, &favourite, &scratch) : "";
        arena_free(&scratch);
        cache_entry(key, entry);
    }
    return follow_entry(b, entry, plan);
}

/* A model whose data is in windows never joins a group, and so gains nothing by packing. */
static bool follow_exceptions(CudaBackend *b, CacheKey key, Plan *plan)
{
    const char *length = arena_format(&b->gpu.arena, "%g", rough_length(b));
    bool may_be_short = LARGE_STEP_SECONDS * rough_length(b) < SHORT_RUN_SECONDS;
    return (b->has_neighbours && !b->feed.has_windows &&
            follow_exception(b, cache_key_add(key, "packed"), packed_entry, plan)) ||
           (may_be_short && follow_exception(b, cache_key_add(key, length), short_run_entry, plan));
}

/* Follows the run's own choice, or else the cache's, or else makes one. Plans are timed only if the
 * winner can be cached: otherwise the same command might give other bits the next time. */
static bool choose(CudaBackend *b, Plan *plans, int routine, Error *error)
{
    Plan *plan = &plans[routine];
    CacheKey key = graph_key(b, plan);
    if (routine == 0 && (follow_entry(b, b->job.tuning, plan) || follow_exceptions(b, key, plan)))
        return true;
    if (follow_entry(b, cached_entry(b, key), plan))
        return true;
    Plan made = *plan;
    bool times = routine == 0 && !b->has_neighbours && cache_is_writable();
    if (times ? !time_rivals(b, plans, &made, error)
              : !plan_search(&b->gpu.arena, &made, &(Candidates){0}, error))
        return false;
    settle(b, key, made, plan);
    return true;
}

static bool keeps_choices(const CudaBackend *b)
{
    return b->job.trains && b->base.target.engine == ENGINE_AUTO;
}

/* The training plan comes last, since a race needs the others. */
bool choice_make_plans(CudaBackend *b, Plan *plans, Error *error)
{
    Arena *arena = &b->gpu.arena;
    for (int i = b->job.routine_count - 1; i >= 0; i--) {
        const Routine *routine = &b->job.routines[i];
        if (!plan_begin(arena, routine->graph, b->base.target, routine->batch_size, &plans[i],
                        error) ||
            !(keeps_choices(b) ? choose(b, plans, i, error)
                               : plan_search(arena, &plans[i], &(Candidates){0}, error)))
            return false;
    }
    return true;
}

const char *choice_text(CudaBackend *b)
{
    return keeps_choices(b) ? plan_entry(b, b->base.plans) : "";
}
