/* Compiled kernels and tuning choices, kept under $XDG_CACHE_HOME/nntrain. An entry is named by a
 * hash of its key, and is checked against a second hash of key and contents. A failure of any kind
 * is only a miss. */
#pragma once

#include "base/file.h"

bool cache_get(Arena *arena, const char *kind, Bytes key, Bytes *value);
/* Replaces any entry that is there. False if the cache cannot be written. */
bool cache_put(const char *kind, Bytes key, Bytes value);

/* Makes other processes that ask for this kind wait. Returns what cache_unlock takes, or -1 if the
 * cache cannot be written. */
int cache_lock(const char *kind);
void cache_unlock(int lock);
