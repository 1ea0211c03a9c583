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
static bool sync_and_close(int descriptor, const char *path, Error *error)
{
    bool ok = descriptor_sync(descriptor) || write_failure(path, error);
    if (close(descriptor) != 0 && ok)
        return write_failure(path, error);
    return ok;
}

/* Permissions that were meant for one group are never given to another. A file system that has none
 * refuses both calls, which is no reason not to write. */
static void copy_permissions(int descriptor, const struct stat *old)
{
    mode_t mode = old->st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
    if (fchown(descriptor, old->st_uid, old->st_gid) != 0 &&
        fchown(descriptor, (uid_t)-1, old->st_gid) != 0)
        mode &= ~(mode_t)S_IRWXG;
    fchmod(descriptor, mode);
}

/* `old` is the file that will be replaced, or NULL. */
static void open_temporary(FileWriter *writer, const struct stat *old)
{
    Arena *arena = &writer->arena;
    int attempt = 0;
    do {
        writer->temporary =
            arena_format(arena, "%s/%.*s%s%d-%d", path_folder(arena, writer->path),
                         NAME_MAX - TEMPORARY_SUFFIX_ROOM, path_name(arena, writer->path),
                         temporary_mark, (int)getpid(), attempt);
        writer->descriptor =
            open(writer->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
    } while (writer->descriptor < 0 && errno == EEXIST && attempt++ < TEMPORARY_ATTEMPTS);
    if (writer->descriptor >= 0 && old)
        copy_permissions(writer->descriptor, old);
}

bool file_begin(FileWriter *writer, const char *path, Error *error)
{
    *writer = (FileWriter){.path = path};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    /* Even when it leads to a regular file, /dev/stdout is not a name to rename over. */
    if ((exists && !S_ISREG(status.st_mode)) || strcmp(path, "/dev/stdout") == 0)
        writer->descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    else
        open_temporary(writer, exists ? &status : NULL);
    if (writer->descriptor >= 0)
        return true;
    write_failure(path, error);
    arena_free(&writer->arena);
    return false;
}

bool file_append(FileWriter *writer, const void *bytes, size_t size, Error *error)
{
    return descriptor_write(writer->descriptor, bytes, size) || write_failure(writer->path, error);
}

bool file_end(FileWriter *writer, bool ok, Error *error)
{
    const char *path = writer->path;
    if (ok)
        ok = sync_and_close(writer->descriptor, path, error);
    else
        close(writer->descriptor);
    if (writer->temporary) {
        ok = ok && (rename(writer->temporary, path) == 0 || write_failure(path, error));
        if (!ok)
            unlink(writer->temporary);
        ok = ok && folder_sync(path_folder(&writer->arena, path), error);
    }
    arena_free(&writer->arena);
    return ok;
}

bool file_write_parts(const char *path, const Bytes *parts, int count, Error *error)
{
    FileWriter writer;
    if (!file_begin(&writer, path, error))
        return false;
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = file_append(&writer, parts[i].data, parts[i].size, error);
    return file_end(&writer, ok, error);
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
    return descriptor < 0 ? write_failure(path, error) : sync_and_close(descriptor, path, error);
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
