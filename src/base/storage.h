/* Room for data that may be larger than memory. What does not fit goes into a mapped file in the
 * user's cache folder, so see mapping.h for how it may be used. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

/* $XDG_CACHE_HOME/nntrain, which may not exist yet; NULL if the user has no home. */
const char *cache_folder(Arena *arena);

/* Whether so much data is best kept in memory: it leaves at least as much again for the model. */
bool storage_fits(double bytes);

/* memory_take, with a file where that would not fit. */
void *storage_take(Arena *arena, int64_t count, int64_t size, const char *what, Error *error);
/* `data` itself, unless it is in a file that was mapped for reading: then a copy in the arena. */
void *storage_writable(Arena *arena, const void *data, int64_t bytes, const char *what,
                       Error *error);

#define STORAGE_ENDING ".scratch"

/* Opens a new file in the cache folder, and sets aside `bytes` of zeros for it. It never takes the
 * last tenth of the disk's free space. If `path` is NULL, the file has no name, and so vanishes
 * with the process; otherwise its name ends in STORAGE_ENDING. Returns the descriptor, or -1 after
 * an error. */
int storage_open_file(Arena *arena, double bytes, const char *what, const char **path,
                      Error *error);
