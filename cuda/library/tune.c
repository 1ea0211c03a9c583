#include "library/tune.h"

#include "base/numbers.h"
#include "runtime/cache.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TIMED = 10 };

/* A later kernel must win by this much, so that noise seldom decides. */
static const double MARGIN = 0.97;

/* What is asked of a kernel, from the most to the least. */
typedef enum {
    STANDARD_FRUGAL, /* right, within MAX_WORKSPACE_BYTES */
    STANDARD_RIGHT,
    STANDARD_ROUNDED, /* right, but for what LibraryCall.may_round_parts allows */
} Standard;

/* The search for one problem's kernel. Once the GPU has failed, it accepts nothing more. */
typedef struct {
    Tuner *tuner;
    LibraryCall *call;
    CacheKey key;
    bool is_prepared, has_reserves, gpu_failed;
    Error *error; /* the GPU's failure, or else why the last kernel was passed over */
} Search;

/* A hash of all that the list of kernels and their speeds depend on. */
static CacheKey problem_key(Gpu *gpu, const LibraryCall *call)
{
    return cache_key_add(0, arena_format(&gpu->arena, "%s, %d, %s, %s, %s", gpu->name,
                                         gpu->target.processors, call->library,
                                         precision_name(gpu->target.precision),
                                         problem_text(&gpu->arena, &call->problem)));
}

static bool prepare(Search *s)
{
    if (!s->is_prepared && !s->gpu_failed)
        s->gpu_failed = !bench_prepare(&s->tuner->bench, &s->call->problem, s->error);
    s->is_prepared = true;
    return !s->gpu_failed;
}

static void add_reserves(Search *s)
{
    if (!s->has_reserves)
        s->call->ops->add_reserves(s->call);
    s->has_reserves = true;
}

static bool select_kernel(Search *s, int index, Standard standard)
{
    LibraryCall *call = s->call;
    if (index >= call->count)
        add_reserves(s);
    return !s->gpu_failed && index >= 0 && index < call->count &&
           call->ops->select(call, index, s->error) &&
           (standard != STANDARD_FRUGAL || call->kernel.workspace_bytes <= MAX_WORKSPACE_BYTES);
}

/* The selected kernel's largest error on the probe: from the cache, or else measured. */
static bool find_verdict(Search *s, int index, float *worst)
{
    Gpu *gpu = s->tuner->gpu;
    CacheKey key = cache_key_add(s->key, arena_format(&gpu->arena, "%d, %s, driver %s", index,
                                                      s->call->kernel.name, gpu->cu.version));
    Bytes cached;
    if (cache_get(&gpu->arena, "verdict", key, &cached) && cached.size == sizeof *worst) {
        memcpy(worst, cached.data, sizeof *worst);
        return true;
    }
    if (!prepare(s) || !bench_run(&s->tuner->bench, s->call, s->error))
        return false;
    s->gpu_failed = !bench_compare(&s->tuner->bench, worst, s->error);
    if (!s->gpu_failed)
        cache_put("verdict", key, (Bytes){(const uint8_t *)worst, sizeof *worst});
    return !s->gpu_failed;
}

/* The error allowed on the probe. Most kernels must be exact. One that may round gets a few times
 * its precision's rounding error in the largest sums. A typical sum of n terms is the root of n. */
static double tolerance(const Search *s, Standard standard)
{
    static const double fractions[] = {
        [PRECISION_FP32] = 1.0 / 1024, [PRECISION_TF32] = 1.0 / 64, [PRECISION_BF16] = 1.0 / 16};
    const Problem *problem = &s->call->problem;
    bool may_round =
        s->call->kernel.transforms || (standard == STANDARD_ROUNDED && s->call->may_round_parts);
    return may_round ? fractions[s->tuner->gpu->target.precision] * sqrt(problem_terms(problem))
                     : 0;
}

/* Selects the kernel, and says whether it meets the standard. */
static bool accepts(Search *s, int index, Standard standard)
{
    float worst = 0;
    return select_kernel(s, index, standard) && find_verdict(s, index, &worst) &&
           (worst <= tolerance(s, standard) ||
            error_set(s->error, STATUS_SYSTEM, "%s is off by %g in a sum of whole numbers",
                      s->call->kernel.name, worst));
}

/* The index of the shortest time, where an earlier one wins unless it loses by the MARGIN. -1 if
 * every time is infinite. */
static int shortest(const double *times, int count)
{
    int winner = -1;
    for (int i = 0; i < count; i++)
        if (times[i] < (winner < 0 ? INFINITY : MARGIN * times[winner]))
            winner = i;
    return winner;
}

/* The fastest of the first few kernels that is right; -1 if none is. */
static int fastest(Search *s)
{
    int count = (int)min64(s->call->count, MOST_TIMED);
    double times[MOST_TIMED];
    double best = INFINITY;
    for (int i = 0; i < count; i++) {
        times[i] = select_kernel(s, i, STANDARD_FRUGAL) && prepare(s)
                       ? bench_time(&s->tuner->bench, s->call, best)
                       : INFINITY;
        best = fmin(best, times[i]);
    }
    int winner = -1;
    while ((winner = shortest(times, count)) >= 0 && !accepts(s, winner, STANDARD_FRUGAL))
        times[winner] = INFINITY;
    return winner;
}

static bool find_cached_choice(Search *s, int *index)
{
    Bytes cached;
    if (!cache_get(&s->tuner->gpu->arena, "choice", s->key, &cached) ||
        cached.size != sizeof *index)
        return false;
    memcpy(index, cached.data, sizeof *index);
    return true;
}

/* Only one process times at a time, so that they neither disturb each other nor choose
 * differently. */
static int cached_or_timed(Search *s)
{
    int index = -1;
    if (find_cached_choice(s, &index))
        return index;
    int lock = cache_lock("choice");
    if (lock >= 0 && !find_cached_choice(s, &index)) {
        index = fastest(s);
        if (s->gpu_failed ||
            !cache_put("choice", s->key, (Bytes){(const uint8_t *)&index, sizeof index}))
            index = -1;
    }
    cache_unlock(lock);
    return index;
}

/* The first kernel that meets the highest standard that any does; -1 if none does. */
static int first_accepted(Search *s)
{
    for (Standard standard = STANDARD_FRUGAL; standard <= STANDARD_ROUNDED; standard++)
        /* The index after the last brings in the reserves. */
        for (int i = 0; i < s->call->count + (standard > STANDARD_FRUGAL); i++)
            if (accepts(s, i, standard))
                return i;
    return -1;
}

/* The index that a list of choices gives after that label; -1 if none. */
static int find_choice(const char *choices, const char *label)
{
    const char *found = choices ? strstr(choices, label) : NULL;
    return found ? (int)clamp64(strtol(found + strlen(label), NULL, 10), -1, INT16_MAX) : -1;
}

Tuner tuner_new(Gpu *gpu, const char *earlier)
{
    return (Tuner){gpu, earlier, {.arena = &gpu->arena}, {.gpu = gpu}};
}

bool tuner_choose(Tuner *tuner, LibraryCall *call, bool may_time, Error *error)
{
    Search s = {tuner, call, problem_key(tuner->gpu, call), .error = error};
    error_fill(error, STATUS_SYSTEM, "it offers none that repeats bit for bit");
    const char *label = arena_format(&tuner->gpu->arena, "%016" PRIx64 "=", s.key);
    int index = find_choice(tuner->earlier, label);
    if (index < 0 && may_time && call->count > 1)
        index = cached_or_timed(&s);
    if (!accepts(&s, index, STANDARD_RIGHT))
        index = first_accepted(&s);
    if (index < 0)
        return !s.gpu_failed &&
               error_prefix(error,
                            "%s has no kernel that gets it right; try another version, batch size "
                            "or precision",
                            call->library);
    text_printf(&tuner->choices, "%s%d ", label, index);
    return true;
}

void tuner_finish(Tuner *tuner)
{
    bench_free(&tuner->bench);
}
