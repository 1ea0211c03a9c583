/* The files in which a sweep names its best setting: best.yaml, a config that trains it, and
 * best.json, which lists its runs. */
#pragma once

#include "sweep/snapshot.h"
#include "sweep/summary.h"
#include "train/progress.h"

#define WINNER_CONFIG "best.yaml"
#define WINNER_LIST "best.json"

/* The best setting, if all its runs finished and the ranking means anything; else NULL. */
const RankedSetting *winner_of(const Summary *summary);
/* The names of a setting's run directories. */
Names winner_runs(Arena *arena, const Trials *trials, const RankedSetting *setting);
/* With no winner, it deletes an earlier one. `has_own_val` is as the winner's check found it. */
bool winner_write(Arena *arena, const Summary *summary, ConfigSnapshot config, bool has_own_val,
                  const char *out, Error *error);
/* Whether a file is a best.yaml, just as a sweep wrote it. */
bool winner_config_is_own(const char *path);

typedef struct {
    Names runs; /* their paths */
    Watch ranked_by;
} Winner;

/* False if `out` has no best.json of a sweep's. */
bool winner_read(Arena *arena, const char *out, Winner *winner);
