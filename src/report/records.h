/* Several runs, ranked as a sweep ranks them: by the mean score of each setting. */
#pragma once

#include "base/spread.h"
#include "report/record.h"
#include "train/progress.h"

enum { SETTING_FINISHED = 1000 };

/* Runs whose configs differ in nothing but the seed and the fold. */
typedef struct {
    const char *name;
    const Record *runs;
    int count;
    int tier; /* counts before the merit: 0 if a run has no score, else the pauses that it reached
                 before it was pruned, or SETTING_FINISHED */
    double merit; /* the mean score, negated if lower is better */
} Setting;

typedef struct {
    VEC(Record) runs;      /* those of each setting in turn */
    VEC(Setting) settings; /* best first */
    Watch ranked_by;
    /* Some setting has several runs, and it is not the only one. Otherwise a page compares runs,
     * and has each as a setting by itself. */
    bool are_averaged;
    bool are_repeats; /* all the runs are of one setting */
    bool has_folds;   /* some runs are of different ones */
} Records;

/* Each path is a run directory, or a folder of them, as a sweep's is. If the metric of `ranked_by`
 * is NULL, the runs are ranked by the first one's monitor, and on val if there is one. */
bool records_read(Arena *arena, Names paths, Watch ranked_by, Records *records, Error *error);
/* The second half of that, for runs that have been read. */
bool records_rank(Arena *arena, Records *records, Error *error);
bool records_rank_by(const Records *records, const Series *series);
/* Whether runs that differ in this key are still of one setting. */
bool key_repeats_setting(const char *key);

/* The results that some runs have for a series like that one. One that diverged has none. */
Spread records_spread(const Record *runs, int count, const Series *like);
