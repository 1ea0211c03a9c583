#include "runtime/cache.h"

#include "base/table.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { MAX_ENTRY_BYTES = 1 << 30 };

/* NULL if the user has no home. */
static const char *cache_folder(Arena *arena)
{
    const char *root = getenv("XDG_CACHE_HOME");
    if (root && root[0] == '/')
        return path_join(arena, root, "nntrain");
    const char *home = getenv("HOME");
    return home && home[0] ? path_join(arena, home, ".cache/nntrain") : NULL;
}

static const char *entry_path(Arena *arena, const char *folder, const char *kind, CacheKey key)
{
    return arena_format(arena, "%s/%016" PRIx64 ".%s", folder, key, kind);
}

static uint64_t checksum(CacheKey key, Bytes value)
{
    return hash_bytes(key, value.data, value.size);
}

CacheKey cache_key_add(CacheKey key, const char *text)
{
    return hash_bytes(key, text, strlen(text));
}

bool cache_get(Arena *arena, const char *kind, CacheKey key, Bytes *value)
{
    const char *folder = cache_folder(arena);
    Error ignored;
    uint64_t stored = 0;
    if (!folder ||
        !file_read(arena, entry_path(arena, folder, kind, key), MAX_ENTRY_BYTES, value, &ignored) ||
        value->size < sizeof stored)
        return false;
    value->size -= sizeof stored;
    memcpy(&stored, value->data + value->size, sizeof stored);
    return stored == checksum(key, *value);
}

bool cache_put(const char *kind, CacheKey key, Bytes value)
{
    Arena scratch = {0};
    const char *folder = cache_folder(&scratch);
    uint64_t sum = checksum(key, value);
    const Bytes parts[] = {value, {(const uint8_t *)&sum, sizeof sum}};
    Error ignored;
    bool ok = folder && folder_make(folder, &ignored) &&
              file_write_parts(entry_path(&scratch, folder, kind, key), parts, 2, &ignored);
    arena_free(&scratch);
    return ok;
}

int cache_lock(const char *kind)
{
    Arena scratch = {0};
    const char *folder = cache_folder(&scratch);
    Error ignored;
    int lock = -1;
    if (folder && folder_make(folder, &ignored))
        lock = open(arena_format(&scratch, "%s/%s.lock", folder, kind),
                    O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    /* A file system without locks only risks that two processes both do the work. */
    while (lock >= 0 && flock(lock, LOCK_EX) != 0 && errno == EINTR) {
    }
    arena_free(&scratch);
    return lock;
}

void cache_unlock(int lock)
{
    if (lock >= 0)
        close(lock);
}
