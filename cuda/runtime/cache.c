#include "runtime/cache.h"

#include "base/storage.h"
#include "base/table.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_ENTRY_BYTES = 1 << 30 };

static const char kernels[] = "kernels";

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
    const char *path = folder ? entry_path(arena, folder, kind, key) : NULL;
    Error ignored;
    uint64_t stored = 0;
    if (!path || !file_read(arena, path, MAX_ENTRY_BYTES, value, &ignored) ||
        value->size < sizeof stored)
        return false;
    if (strcmp(kind, kernels) == 0)
        utimensat(AT_FDCWD, path, NULL, 0); /* marks it as used */
    value->size -= sizeof stored;
    memcpy(&stored, value->data + value->size, sizeof stored);
    return stored == checksum(key, *value);
}

typedef struct {
    const char *path;
    int64_t bytes;
    time_t used;
} Entry;

static int oldest_first(const void *left, const void *right)
{
    const Entry *a = left;
    const Entry *b = right;
    return (a->used > b->used) - (a->used < b->used);
}

/* Returns the bytes of the kernels that stay. A quarter of the limit is freed, so that this is
 * seldom called. A process that is reading a removed entry still gets all of it. */
static int64_t prune_kernels(Arena *arena, const char *folder)
{
    Names names = {0};
    VEC(Entry) entries = {0};
    int64_t total = 0;
    folder_list(arena, folder, &names, &(Error){0});
    VEC_EACH (name, names) {
        const char *path = path_join(arena, folder, *name);
        struct stat status;
        if (path_ends_with(path, ".kernels") && stat(path, &status) == 0) {
            VEC_PUSH(arena, entries, (Entry){path, status.st_size, status.st_mtime});
            total += status.st_size;
        }
    }
    if (total <= CACHE_KERNEL_BYTES)
        return total;
    qsort(entries.items, (size_t)entries.count, sizeof(Entry), oldest_first);
    VEC_EACH (entry, entries)
        if (total > CACHE_KERNEL_BYTES - CACHE_KERNEL_BYTES / 4 && unlink(entry->path) == 0)
            total -= entry->bytes;
    return total;
}

/* The kernels' lock file holds their total size, so the folder is read only when that is unknown or
 * over the limit. That also corrects the total, which misses what is deleted or copied by hand. */
static void count_new_kernels(Arena *arena, const char *folder, size_t bytes)
{
    int lock = cache_lock(kernels);
    if (lock < 0)
        return;
    uint64_t total = 0;
    bool is_known = pread(lock, &total, sizeof total, 0) == sizeof total;
    total += bytes;
    if (!is_known || total > CACHE_KERNEL_BYTES)
        total = (uint64_t)prune_kernels(arena, folder);
    descriptor_write(lock, &total, sizeof total);
    cache_unlock(lock);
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
    if (ok && strcmp(kind, kernels) == 0)
        count_new_kernels(&scratch, folder, value.size + sizeof sum);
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
