/* The area under the ROC curve, for which every case's score has to be kept. */
#include "base/memory.h"
#include "base/numbers.h"
#include "metrics/roc.h"
#include "metrics/tally.h"

#include <math.h>

/* A case keeps the scores of the columns that count, and then its labels. What other ranks see
 * stays 0 here, so that a sum over the ranks gathers all cases. */
typedef struct {
    int64_t first; /* the first column that counts */
    int64_t scores, labels, size;
} CaseLayout;

static CaseLayout layout_of(const Comparison *comparison)
{
    bool all = comparison->only == EVERY_COLUMN;
    int64_t scores = all ? comparison->columns : 1;
    int64_t labels = comparison->exclusive ? 1 : scores;
    return (CaseLayout){all ? 0 : comparison->only, scores, labels, scores + labels};
}

/* After the cases comes room for one case's log-odds. */
static bool ranking_start(Tally *tally, Arena *arena, Error *error)
{
    const Comparison *comparison = tally->comparison;
    int64_t size = layout_of(comparison).size;
    tally->kept = memory_take(arena, tally->cases + ceil_div(comparison->columns, size),
                              size * (int64_t)sizeof(float), comparison->name, error);
    return tally->kept != NULL;
}

static void ranking_add(Tally *tally, Cases cases)
{
    const Comparison *comparison = tally->comparison;
    CaseLayout layout = layout_of(comparison);
    float *odds = tally->kept + tally->cases * layout.size;
    for (int64_t i = 0; i < cases.count; i++) {
        const float *scores = cases.predicted + i * comparison->columns;
        const float *labels =
            cases.actual + (comparison->exclusive ? i : i * comparison->columns + layout.first);
        if (comparison->exclusive) {
            roc_log_odds(scores, comparison->columns, odds);
            scores = odds;
        }
        float *kept = tally->kept + (cases.first + i) * layout.size;
        for (int64_t k = 0; k < layout.size; k++)
            kept[k] = k < layout.scores ? scores[layout.first + k] : labels[k - layout.scores];
    }
}

static bool gather_ranks(Tally *tally, World *world, Error *error)
{
    const int64_t piece = 1 << 24;
    int64_t count = tally->cases * layout_of(tally->comparison).size;
    for (int64_t done = 0; done < count; done += piece) {
        if (!world_agree(world, NULL, 0, error))
            return false;
        world_sum_floats(world, tally->kept + done, min64(piece, count - done));
    }
    return true;
}

/* Fills `roc` from the scores at that place in each case. False if one of them is NaN. */
static bool collect(const Tally *tally, int64_t place, Roc *roc)
{
    bool exclusive = tally->comparison->exclusive;
    CaseLayout layout = layout_of(tally->comparison);
    roc_clear(roc);
    for (int64_t i = 0; i < tally->cases; i++) {
        const float *kept = tally->kept + i * layout.size;
        float label = kept[layout.scores + (exclusive ? 0 : place)];
        if (!(label >= 0))
            continue;
        if (isnan(kept[place]))
            return false;
        roc_add(roc, kept[place], (int64_t)label == (exclusive ? layout.first + place : 1));
    }
    return true;
}

/* A column that lacks cases of either kind has no curve, and takes no part in the mean. */
static double mean_area(const Tally *tally, Roc *roc)
{
    double total = 0;
    double taken = 0;
    for (int64_t place = 0; place < layout_of(tally->comparison).scores; place++) {
        if (!collect(tally, place, roc))
            return NAN;
        double area = roc_trace(roc, NULL, NULL);
        total += isnan(area) ? 0 : area;
        taken += !isnan(area);
    }
    return taken > 0 ? total / taken : NAN;
}

static bool ranking_finish(Tally *tally, Arena *arena, World *world, double *value, Error *error)
{
    Roc roc;
    if (!gather_ranks(tally, world, error) ||
        !roc_new(arena, tally->cases, tally->comparison->name, &roc, error))
        return false;
    *value = mean_area(tally, &roc);
    return true;
}

const TallyKind ranking_tally = {ranking_start, ranking_add, ranking_finish};
