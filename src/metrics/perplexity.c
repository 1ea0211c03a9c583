/* Perplexity: the exponential of the mean cross-entropy over all the tokens of a split. */
#include "metrics/tally.h"

#include <math.h>

enum { LOSS, WEIGHT, SUMS };

static bool perplexity_start(Tally *tally, Arena *arena, __attribute__((unused)) Error *error)
{
    tally->sums = ARENA_ARRAY(arena, double, SUMS);
    return true;
}

static void perplexity_add(Tally *tally, Cases cases)
{
    for (int64_t i = 0; i < cases.count; i++) {
        tally->sums[LOSS] += (double)cases.predicted[i] * cases.actual[i];
        tally->sums[WEIGHT] += cases.actual[i];
    }
}

static bool perplexity_finish(Tally *tally, __attribute__((unused)) Arena *arena, World *world,
                              double *value, Error *error)
{
    if (!world_sum(world, tally->sums, SUMS, error))
        return false;
    *value = exp(tally->sums[LOSS] / tally->sums[WEIGHT]);
    return true;
}

const TallyKind perplexity_tally = {perplexity_start, perplexity_add, perplexity_finish};
