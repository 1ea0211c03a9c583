/* A sweep's ranking: a row for each setting, with the mean and standard deviation over its seeds
 * and folds. */
#pragma once

#include "base/spread.h"
#include "sweep/trials.h"

typedef struct {
    const char *split, *metric;
} ScoreName;

typedef struct {
    const Trials *trials;
    const Json **ends; /* each trial's end event, or its latest pause; NULL for one that failed */
    ScoreName ranked_by;
    bool maximize;
    bool unscored; /* the data lacks that split */
    int *rungs;    /* of pruning, that each trial's setting has survived */
} SweepResults;

/* The trials of one setting. */
typedef struct {
    int trial;         /* the first of them */
    int runs;          /* that have not failed */
    int stopped_early; /* of those, the runs that are scored by their best weights */
    int64_t pruned_at; /* the step at which they were left; else 0 */
    bool is_whole;     /* none of its runs has failed */
    int tier;          /* counts before the merit */
    double merit;      /* the mean score, negated if lower is better; minus infinity for none */
    double loss;       /* in pruning, the mean loss breaks ties; else 0 */
} RankedSetting;

typedef struct {
    const SweepResults *results;
    VEC(Axis) axes;              /* those that tell settings apart */
    VEC(ScoreName) scores;       /* the first is ranked by */
    VEC(RankedSetting) settings; /* best first */
    bool any_stopped_early, any_pruned;
} Summary;

/* A setting ranks by the rungs that it has survived, and then by its score; but last if a run has
 * failed. One that stopped early may have lost a rung, and yet has a score that is final. So in the
 * end, all that finished rank by their scores alone. */
typedef enum { RANK_FOR_PRUNING, RANK_FINALLY } Ranking;

Summary summary_make(Arena *arena, const SweepResults *results, Ranking ranking);
/* One run's; NAN if it has none. */
double summary_score(const Json *end, ScoreName name);
Spread summary_spread(const Summary *summary, const RankedSetting *setting, ScoreName name);
/* Which weights a setting's scores are of: "last", "best" or "mixed". */
const char *summary_weights(const RankedSetting *setting);
/* Whether a file begins as summary_write begins one. */
bool summary_is_own(const char *path);
bool summary_write(Arena *arena, const Summary *summary, const char *path, Error *error);
