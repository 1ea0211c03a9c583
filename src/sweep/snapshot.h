/* The files of a sweep's config, as they were when it began. Every trial is read from these, so
 * that the config may come from a pipe, and may be edited while the sweep runs. */
#pragma once

#include "config/config.h"
#include "sweep/trials.h"

/* For each file: its path with a NUL, its size as a size_t, and its bytes. The config is the first.
 * It has no pointers, so it can be sent to another process as it is. */
typedef Bytes ConfigSnapshot;

/* `path` is as config_load takes it. Only a failure to read that file is an error here: the rest is
 * for the trials' checks to find. */
bool snapshot_take(Arena *arena, const char *path, const Trials *trials, ConfigSnapshot *snapshot,
                   Error *error);
/* Whether that file is the config, or one that it extends. */
bool snapshot_includes(ConfigSnapshot snapshot, const char *path);
/* In place of config_load. The snapshot must outlive the config. */
bool snapshot_load(ConfigSnapshot snapshot, Config *config, Arena *arena, Names overrides,
                   Error *error);
