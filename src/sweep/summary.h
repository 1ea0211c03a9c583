/* A sweep's ranking: a row for each combination of values, with the mean and standard deviation
 * over its seeds. */
#pragma once

#include "sweep/trials.h"

typedef struct {
    const char *split, *metric;
} ScoreName;

typedef struct {
    const Trials *trials;
    const Json *const *ends; /* each trial's end event; NULL for one that failed */
    ScoreName ranked_by;
    bool maximize;
    bool unscored; /* the data lacks that split */
} SweepResults;

/* The trials that differ only in their seeds. */
typedef struct {
    int trial;         /* the first of them */
    int runs;          /* that finished */
    int stopped_early; /* of those, the runs that are scored by their best weights */
    double merit;
} Group;

typedef struct {
    const SweepResults *results;
    Axis seeds;
    VEC(Axis) axes;          /* the others that vary */
    VEC(ScoreName) measures; /* the first is ranked by */
    VEC(Group) groups;       /* best first */
    bool any_stopped_early;
} Summary;

typedef struct {
    double mean, sd; /* NAN where there are too few runs */
} Spread;

Summary summary_make(Arena *arena, const SweepResults *results);
Spread summary_spread(const Summary *summary, const Group *group, ScoreName measure);
/* Which weights a group's scores are of: "last", "best" or "mixed". */
const char *summary_weights(const Group *group);
/* Whether a file begins as summary_write begins one. */
bool summary_is_own(const char *path);
bool summary_write(Arena *arena, const Summary *summary, const char *path, Error *error);
