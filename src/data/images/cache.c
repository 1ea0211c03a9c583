#include "data/images/cache.h"

#include "base/file.h"
#include "base/mapping.h"
#include "base/storage.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { UNUSED_SECONDS = 30 * 24 * 60 * 60 };

static const char entry_ending[] = ".images";

static const char *subject_prefix(Arena *arena, CacheKey key)
{
    return arena_format(arena, "%016" PRIx64 "-", key.subject);
}

static const char *entry_path(Arena *arena, CacheKey key)
{
    return arena_format(arena, "%s/%s%016" PRIx64 "%s", cache_folder(arena),
                        subject_prefix(arena, key), key.state, entry_ending);
}

const void *image_cache_find(Arena *arena, CacheKey key)
{
    const char *path = entry_path(arena, key);
    int descriptor = cache_folder(arena) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return NULL;
    struct stat status;
    Error ignored;
    const void *rows = NULL;
    if (fstat(descriptor, &status) == 0 && status.st_size == key.bytes)
        rows = mapping_open(arena, descriptor, key.bytes, false, path, &ignored);
    if (rows)
        futimens(descriptor, NULL); /* marks it as used */
    close(descriptor);
    return rows;
}

/* A draft is locked for as long as its process lives. */
static bool is_abandoned(const char *path)
{
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    bool abandoned = descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) == 0;
    if (descriptor >= 0)
        close(descriptor);
    return abandoned;
}

/* A run that has a removed entry mapped keeps it until it ends. */
static void clear_out(Arena *arena, CacheKey key)
{
    const char *folder = cache_folder(arena);
    const char *prefix = subject_prefix(arena, key);
    Names names = {0};
    Error ignored;
    if (!folder || !folder_list(arena, folder, &names, &ignored))
        return;
    VEC_EACH (name, names) {
        const char *path = path_join(arena, folder, *name);
        struct stat status;
        bool is_entry = path_ends_with(*name, entry_ending) && stat(path, &status) == 0;
        if (is_entry ? strncmp(*name, prefix, strlen(prefix)) == 0 ||
                           time(NULL) - status.st_mtime > UNUSED_SECONDS
                     : path_ends_with(*name, STORAGE_ENDING) && is_abandoned(path))
            unlink(path);
    }
}

bool image_cache_begin(CacheKey key, CacheDraft *draft)
{
    Error ignored;
    *draft = (CacheDraft){.key = key};
    clear_out(&draft->arena, key);
    draft->descriptor =
        storage_open_file(&draft->arena, (double)key.bytes, "", &draft->path, &ignored);
    if (draft->descriptor >= 0) {
        flock(draft->descriptor, LOCK_EX);
        draft->rows =
            mapping_open(&draft->arena, draft->descriptor, key.bytes, true, draft->path, &ignored);
    }
    if (draft->rows)
        return true;
    image_cache_end(draft, NULL, &ignored);
    return false;
}

const void *image_cache_end(CacheDraft *draft, Arena *arena, Error *error)
{
    const char *path = entry_path(arena ? arena : &draft->arena, draft->key);
    bool is_open = draft->descriptor >= 0;
    /* Without the sync, a power cut could leave an entry of zeros. */
    if (is_open && (!arena || fdatasync(draft->descriptor) != 0 || rename(draft->path, path) != 0))
        unlink(draft->path);
    arena_free(&draft->arena);
    const void *rows =
        arena ? mapping_open(arena, draft->descriptor, draft->key.bytes, false, path, error) : NULL;
    if (is_open)
        close(draft->descriptor);
    return rows;
}
