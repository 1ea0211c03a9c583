/* What was worked out from image files, kept in the user's cache folder. An entry is a file of
 * plain rows, named by its key. It appears whole or not at all, and never changes, so it can be
 * mapped. Failing to keep or find one is only a miss. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

typedef struct {
    uint64_t subject; /* which set, and what was done to it */
    uint64_t state;   /* of its files. A new state's entry replaces the old one's. */
    int64_t bytes;
} CacheKey;

/* The entry, mapped for reading until the arena is freed; or NULL. */
const void *image_cache_find(Arena *arena, CacheKey key);

/* An entry that is being written. */
typedef struct {
    Arena arena;
    CacheKey key;
    const char *path;
    int descriptor;
    void *rows;
} CacheDraft;

/* Also clears out entries that are superseded, abandoned, or unused for 30 days. */
bool image_cache_begin(CacheKey key, CacheDraft *draft);
/* Ends a draft. If `arena` is not NULL, it keeps the entry, and returns it mapped for reading. */
const void *image_cache_end(CacheDraft *draft, Arena *arena, Error *error);
