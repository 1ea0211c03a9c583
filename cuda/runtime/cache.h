/* Compiled kernels, chosen plans and what is known of the libraries' kernels, kept under
 * $XDG_CACHE_HOME/nntrain. An entry is a file that is named by its key and ends in a checksum. A
 * failure of any kind is only a miss. */
#pragma once

#include "base/file.h"

/* When the entries of the kind "kernels" come to more than this, the least recently used are
 * removed. The other kinds are small and always stay, since repeatable results depend on them. */
enum { CACHE_KERNEL_BYTES = 1 << 30 };

/* A hash of all that an entry depends on. It starts as 0. */
typedef uint64_t CacheKey;

CacheKey cache_key_add(CacheKey key, const char *text);

bool cache_get(Arena *arena, const char *kind, CacheKey key, Bytes *value);
/* Replaces any entry that is there. False if the cache cannot be written. */
bool cache_put(const char *kind, CacheKey key, Bytes value);

/* Makes other processes that ask for this kind wait. Returns what cache_unlock takes, or -1 if the
 * cache cannot be written. */
int cache_lock(const char *kind);
void cache_unlock(int lock);
