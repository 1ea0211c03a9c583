#include "base/storage.h"

#include "base/file.h"
#include "base/mapping.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { ALWAYS_FITS = 4 << 20 };

const char *cache_folder(Arena *arena)
{
    const char *root = getenv("XDG_CACHE_HOME");
    if (root && root[0] == '/')
        return path_join(arena, root, "nntrain");
    const char *home = getenv("HOME");
    return home && home[0] ? path_join(arena, home, ".cache/nntrain") : NULL;
}

bool storage_fits(double bytes)
{
    return bytes <= ALWAYS_FITS || 2 * bytes <= (double)memory_available();
}

/* Returns the descriptor, or -1 with the cause in errno. */
static int open_new(Arena *arena, const char *folder, double bytes, const char **kept)
{
    struct statvfs disk;
    Error ignored;
    if (!folder_make(folder, &ignored) || statvfs(folder, &disk) != 0)
        return -1;
    errno = ENOSPC;
    if (bytes > 0.9 * (double)disk.f_bavail * (double)disk.f_frsize)
        return -1;
    char *path = arena_format(arena, "%s/XXXXXX" STORAGE_ENDING, folder);
    int descriptor = mkostemps(path, strlen(STORAGE_ENDING), O_CLOEXEC);
    if (descriptor < 0)
        return -1;
    if (kept)
        *kept = path;
    else
        unlink(path);
    /* Were the disk to fill up later, a write to the mapping could only crash. */
    int failure = bytes > 0 ? posix_fallocate(descriptor, 0, (off_t)bytes) : 0;
    if (failure && kept)
        unlink(path);
    if (failure)
        close(descriptor);
    errno = failure;
    return failure ? -1 : descriptor;
}

int storage_open_file(Arena *arena, double bytes, const char *what, const char **path, Error *error)
{
    const char *folder = cache_folder(arena);
    errno = ENOENT;
    int descriptor = folder ? open_new(arena, folder, bytes, path) : -1;
    const char *cause = strerror(errno);
    if (descriptor < 0)
        error_fill(error, STATUS_INPUT,
                   "%s: needs %s of memory, and %s is available; nor can it be kept in %s (%s), "
                   "which XDG_CACHE_HOME chooses",
                   what, text_byte_size(arena, bytes),
                   text_byte_size(arena, (double)memory_available()),
                   folder ? folder : "the cache folder", cause);
    return descriptor;
}

void *storage_take(Arena *arena, int64_t count, int64_t size, const char *what, Error *error)
{
    double bytes = (double)count * (double)size;
    if (storage_fits(bytes))
        return memory_take(arena, count, size, what, error);
    int descriptor = storage_open_file(arena, bytes, what, NULL, error);
    if (descriptor < 0)
        return memory_take(arena, count, size, what, &(Error){0});
    void *data = mapping_open(arena, descriptor, count * size, true, what, error);
    close(descriptor);
    return data;
}

void *storage_writable(Arena *arena, const void *data, int64_t bytes, const char *what,
                       Error *error)
{
    if (!mapping_is_read_only(data))
        return (void *)data;
    void *copy = storage_take(arena, 1, bytes, what, error);
    return copy ? memcpy(copy, data, (size_t)bytes) : NULL;
}
