#include "formats/npz.h"

#include "base/storage.h"
#include "formats/late_library.h"
#include "formats/npy.h"

#include <pthread.h>
#include <string.h>
#include <zip.h>

/* clang-format off */
#define LIBZIP(X) \
    X(zip_source_buffer_create) X(zip_source_free) X(zip_open_from_source) X(zip_discard) \
    X(zip_get_num_entries) X(zip_stat_index) X(zip_name_locate) X(zip_fopen_index) X(zip_fread) \
    X(zip_fclose) X(zip_strerror) X(zip_file_strerror)
/* clang-format on */

enum { BEST_RATIO = 1032 }; /* of any deflate stream */

struct NpzArchive {
    struct {
        LIBZIP(LATE_POINTER)
    } lib;
    zip_t *zip;
    uint64_t size;
    pthread_mutex_t turn; /* libzip lets one thread at a time use an archive */
};

static void close_archive(void *record)
{
    NpzArchive *archive = record;
    if (archive->zip)
        archive->lib.zip_discard(archive->zip);
}

static bool open_archive(NpzArchive *archive, const char *name, Bytes bytes, Error *error)
{
    static const char *const names[] = {LIBZIP(LATE_NAME) NULL};
    if (!late_library_open(LIBRARY_FILE, "NPZ files", names, &archive->lib, error))
        return false;
    archive->size = bytes.size;
    pthread_mutex_init(&archive->turn, NULL);
    zip_source_t *source = archive->lib.zip_source_buffer_create(bytes.data, bytes.size, 0, NULL);
    archive->zip = source ? archive->lib.zip_open_from_source(source, ZIP_RDONLY, NULL) : NULL;
    if (archive->zip)
        return true;
    archive->lib.zip_source_free(source);
    return error_set(error, STATUS_INPUT,
                     "%s: the zip archive is truncated or damaged; download or copy it again",
                     name);
}

bool npz_parse(Arena *arena, const char *name, Bytes bytes, Npz *npz, Error *error)
{
    NpzArchive *archive = arena_alloc_owner(arena, sizeof *archive, close_archive);
    *npz = (Npz){0};
    if (!open_archive(archive, name, bytes, error))
        return false;
    if (archive->lib.zip_name_locate(archive->zip, "xl/workbook.xml", 0) >= 0)
        return error_set(error, STATUS_INPUT, "%s: the file is an Excel workbook; save it as CSV",
                         name);
    int64_t count = archive->lib.zip_get_num_entries(archive->zip, 0);
    for (uint64_t i = 0; (int64_t)i < count; i++) {
        zip_stat_t entry;
        if (archive->lib.zip_stat_index(archive->zip, i, 0, &entry) != 0 ||
            !path_ends_with(entry.name, ".npy"))
            continue;
        const char *key = arena_substring(arena, entry.name, strlen(entry.name) - strlen(".npy"));
        NpzMember member = {key, arena_format(arena, "%s[%s]", name, key), archive, i, entry.size};
        VEC_PUSH(arena, *npz, member);
    }
    return npz->count ||
           error_set(error, STATUS_INPUT,
                     "%s: the file is a zip archive with no NPY arrays; unpack it first", name);
}

static bool unpack(const NpzMember *member, uint8_t *out, Error *error)
{
    const NpzArchive *archive = member->archive;
    zip_file_t *file = archive->lib.zip_fopen_index(archive->zip, member->index, 0);
    if (!file)
        return error_set(error, STATUS_INPUT,
                         "%s: the array cannot be unpacked (%s); save it with numpy.savez",
                         member->name, archive->lib.zip_strerror(archive->zip));
    /* libzip compares the checksum when a read finds the end. */
    uint8_t beyond = 0;
    bool ok = archive->lib.zip_fread(file, out, member->size) == (int64_t)member->size &&
              archive->lib.zip_fread(file, &beyond, 1) == 0;
    if (!ok)
        error_fill(error, STATUS_INPUT,
                   "%s: the array is damaged (%s); download or copy the file again", member->name,
                   archive->lib.zip_file_strerror(file));
    archive->lib.zip_fclose(file);
    return ok;
}

bool npz_extract(Arena *arena, const NpzMember *member, Array *array, Error *error)
{
    if (member->size / BEST_RATIO > member->archive->size)
        return error_set(error, STATUS_INPUT, "%s: the array is damaged: its size is impossible",
                         member->name);
    uint8_t *content = storage_take(arena, 1, (int64_t)member->size, member->name, error);
    if (!content)
        return false;
    pthread_mutex_lock(&member->archive->turn);
    bool ok = unpack(member, content, error);
    pthread_mutex_unlock(&member->archive->turn);
    return ok && npy_parse(arena, member->name, (Bytes){content, member->size}, array, error);
}
