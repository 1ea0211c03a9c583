#include "base/file.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_PIPE_BUFFER = 64 << 10, TEMPORARY_ATTEMPTS = 1000, TEMPORARY_SUFFIX_ROOM = 24 };

static const char temporary_mark[] = ".tmp-";

static bool read_failure(const char *path, Error *error)
{
    bool mendable = errno == ENOENT || errno == ENOTDIR || errno == EISDIR || errno == EACCES ||
                    errno == EPERM || errno == ELOOP || errno == ENAMETOOLONG;
    return error_errno(error, mendable ? STATUS_INPUT : STATUS_SYSTEM, "cannot read %s", path);
}

static bool write_failure(const char *path, Error *error)
{
    return error_errno(error, STATUS_SYSTEM, "cannot write %s", path);
}

bool file_kind(const char *path, FileKind *kind, Error *error)
{
    struct stat status;
    *kind = FILE_ABSENT;
    if (stat(path, &status) != 0)
        return errno == ENOENT || errno == ENOTDIR || read_failure(path, error);
    if (S_ISREG(status.st_mode))
        *kind = FILE_REGULAR;
    else
        *kind = S_ISDIR(status.st_mode) ? FILE_FOLDER : FILE_SPECIAL;
    return true;
}

bool file_same(const char *path, const char *other)
{
    struct stat a;
    struct stat b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool too_large(Arena *arena, const char *name, size_t limit, Error *error)
{
    return error_set(error, STATUS_INPUT, "%s: the file is larger than the limit of %s", name,
                     text_byte_size(arena, (double)limit));
}

bool file_read_descriptor(Arena *arena, int descriptor, const char *name, size_t limit,
                          Bytes *bytes, Error *error)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return read_failure(name, error);
    size_t expected = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    if (expected > limit)
        return too_large(arena, name, limit, error);

    /* One byte to spare shows the end of the file without growing, and then holds the NUL. */
    size_t capacity = 0;
    size_t size = 0;
    uint8_t *data = NULL;
    for (ssize_t got = -1; got != 0;) {
        if (size == capacity) {
            capacity = size < expected ? expected + 1 : 2 * size + FIRST_PIPE_BUFFER;
            uint8_t *grown = memory_take(arena, 1, (int64_t)capacity, name, error);
            if (!grown)
                return false;
            data = size ? memcpy(grown, data, size) : grown;
        }
        got = read(descriptor, data + size, capacity - size);
        if (got < 0 && errno != EINTR)
            return read_failure(name, error);
        size += (size_t)max64(got, 0);
        if (size > limit)
            return too_large(arena, name, limit, error);
    }
    *bytes = (Bytes){data, size};
    return true;
}

bool file_read(Arena *arena, const char *path, size_t limit, Bytes *bytes, Error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return read_failure(path, error);
    bool ok = file_read_descriptor(arena, descriptor, path, limit, bytes, error);
    close(descriptor);
    return ok;
}

bool descriptor_write(int descriptor, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)max64(written, 0);
    }
    return true;
}

/* Pipes, and the folders of some file systems, have nothing to sync. */
static bool descriptor_sync(int descriptor)
{
    return fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP;
}

/* Some file systems report a full disk only at the sync, or even the close. */
static bool write_and_close(int descriptor, const char *path, const Bytes *parts, int count,
                            Error *error)
{
    if (descriptor < 0)
        return write_failure(path, error);
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = descriptor_write(descriptor, parts[i].data, parts[i].size);
    ok = (ok && descriptor_sync(descriptor)) || write_failure(path, error);
    if (close(descriptor) != 0 && ok)
        return write_failure(path, error);
    return ok;
}

static bool replace_file(Arena *arena, const char *path, const Bytes *parts, int count,
                         Error *error)
{
    const char *folder = path_folder(arena, path);
    const char *temporary = NULL;
    int descriptor = -1;
    for (int attempt = 0; descriptor < 0; attempt++) {
        temporary = arena_format(arena, "%s/%.*s%s%d-%d", folder, NAME_MAX - TEMPORARY_SUFFIX_ROOM,
                                 path_name(arena, path), temporary_mark, (int)getpid(), attempt);
        descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor < 0 && (errno != EEXIST || attempt == TEMPORARY_ATTEMPTS))
            return write_failure(path, error);
    }
    bool ok = write_and_close(descriptor, path, parts, count, error) &&
              (rename(temporary, path) == 0 || write_failure(path, error));
    if (!ok)
        unlink(temporary);
    return ok && folder_sync(folder, error);
}

bool file_write_parts(const char *path, const Bytes *parts, int count, Error *error)
{
    struct stat status;
    bool special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    /* Even when it leads to a regular file, /dev/stdout is not a name to rename over. */
    if (special || strcmp(path, "/dev/stdout") == 0)
        return write_and_close(open(path, O_WRONLY | O_APPEND | O_CLOEXEC), path, parts, count,
                               error);
    Arena arena = {0};
    bool ok = replace_file(&arena, path, parts, count, error);
    arena_free(&arena);
    return ok;
}

bool file_write(const char *path, const void *bytes, size_t size, Error *error)
{
    return file_write_parts(path, &(Bytes){bytes, size}, 1, error);
}

size_t file_temporary_stem(const char *name)
{
    const char *mark = strrchr(name, '.');
    if (!mark || strncmp(mark, temporary_mark, strlen(temporary_mark)) != 0)
        return 0;
    const char *process = mark + strlen(temporary_mark);
    const char *dash = process + strspn(process, "0123456789");
    if (dash == process || *dash != '-')
        return 0;
    size_t digits = strspn(dash + 1, "0123456789");
    return digits && !dash[1 + digits] ? (size_t)(mark - name) : 0;
}

static bool make_one_folder(const char *path)
{
    struct stat status;
    if (mkdir(path, 0777) == 0)
        return true;
    int cause = errno;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return true;
    errno = cause == EEXIST ? ENOTDIR : cause;
    return false;
}

bool folder_make(const char *path, Error *error)
{
    Arena arena = {0};
    bool ok = true;
    for (const char *at = path; ok && *at; at++)
        if (*at == '/' && at > path)
            ok = make_one_folder(arena_substring(&arena, path, (size_t)(at - path)));
    ok = (ok && make_one_folder(path)) ||
         error_errno(error, STATUS_SYSTEM, "cannot make the folder %s", path);
    arena_free(&arena);
    return ok;
}

bool folder_sync(const char *path, Error *error)
{
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0 && errno == EACCES)
        return true; /* A drop box, which may be written to but not opened. */
    return write_and_close(descriptor, path, NULL, 0, error);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void names_sort(Names *names)
{
    if (names->count)
        qsort((void *)names->items, (size_t)names->count, sizeof *names->items, compare_names);
}

bool folder_list(Arena *arena, const char *path, Names *names, Error *error)
{
    *names = (Names){0};
    DIR *folder = opendir(path);
    if (!folder)
        return read_failure(path, error);
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            break;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            VEC_PUSH(arena, *names, arena_string(arena, entry->d_name));
    }
    bool ok = errno == 0 || read_failure(path, error);
    closedir(folder);
    names_sort(names);
    return ok;
}

const char *path_join(Arena *arena, const char *folder, const char *path)
{
    if (path[0] == '/' || !folder || !folder[0] || strcmp(folder, ".") == 0)
        return path;
    return arena_format(arena, "%s%s%s", folder, path_ends_with(folder, "/") ? "" : "/", path);
}

const char *path_follow(Arena *arena, const char *folder, const char *path)
{
    while (folder && strncmp(path, "../", 3) == 0 && path[3] && path[3] != '/' &&
           file_same(path_join(arena, folder, ".."), path_folder(arena, folder))) {
        folder = path_folder(arena, folder);
        path += 3;
    }
    return path_join(arena, folder, path);
}

/* The length of the first `length` bytes less their final slashes, though the root stays. */
static size_t without_slashes(const char *path, size_t length)
{
    while (length > 1 && path[length - 1] == '/')
        length--;
    return length;
}

const char *path_folder(Arena *arena, const char *path)
{
    const char *slash = memrchr(path, '/', without_slashes(path, strlen(path)));
    if (!slash)
        return ".";
    return arena_substring(arena, path, without_slashes(path, (size_t)(slash - path) + 1));
}

const char *path_name(Arena *arena, const char *path)
{
    size_t length = without_slashes(path, strlen(path));
    const char *slash = memrchr(path, '/', length);
    const char *name = slash && length > 1 ? slash + 1 : path;
    return arena_substring(arena, name, (size_t)(path + length - name));
}

const char *path_stem(Arena *arena, const char *path)
{
    const char *name = path_name(arena, path);
    const char *dot = strrchr(name, '.');
    return dot && dot != name ? arena_substring(arena, name, (size_t)(dot - name)) : name;
}

const char *path_absolute(Arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    if (strlen(path) >= PATH_MAX)
        return path;
    const char *existing = path;
    const char *rest = NULL;
    while (!realpath(existing, resolved)) {
        const char *folder = path_folder(arena, existing);
        if (strcmp(folder, existing) == 0)
            return path; /* The working directory is gone. */
        const char *name = path_name(arena, existing);
        rest = rest ? path_join(arena, name, rest) : name;
        existing = folder;
    }
    return rest ? path_join(arena, resolved, rest) : arena_string(arena, resolved);
}

bool path_ends_with(const char *path, const char *ending)
{
    size_t length = strlen(path);
    return length >= strlen(ending) && strcasecmp(path + length - strlen(ending), ending) == 0;
}
