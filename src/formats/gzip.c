#include "formats/gzip.h"

#include "base/mapping.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/storage.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* zlib checksums what each call wrote, which at this size is still in the cache. */
enum { CHUNK_BYTES = 256 << 10 };
/* Memory soon grows by this much at a time, so that most of it can be in huge pages. */
enum { STEP_BYTES = 32 << 20 };

/* The content's size is not known beforehand, and realloc moves a large block without copying. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
} Content;

static void release_content(void *content)
{
    free(((Content *)content)->data);
}

/* Makes room for another chunk, and the final NUL. */
static bool make_room(Content *content)
{
    if (content->capacity - content->size > CHUNK_BYTES)
        return true;
    int64_t size = (int64_t)content->size;
    size_t more = (size_t)(max64(size / 4, min64(4 * size, STEP_BYTES)) + 2 * (int64_t)CHUNK_BYTES);
    if (!storage_fits((double)content->size))
        return false;
    uint8_t *grown = realloc(content->data, content->capacity + more);
    if (!grown)
        return false;
    *content = (Content){grown, content->size, content->capacity + more};
    memory_prefer_huge_pages(grown, content->capacity);
    return true;
}

/* To gzread, a truncated file simply ends: only gzerror tells. */
static bool check_end(gzFile file, const char *name, Error *error)
{
    int status = Z_OK;
    const char *message = gzerror(file, &status);
    if (status == Z_OK)
        return true;
    if (status == Z_ERRNO)
        return error_errno(error, STATUS_SYSTEM, "cannot read %s", name);
    if (status == Z_BUF_ERROR)
        return error_set(error, STATUS_INPUT,
                         "%s: the file is truncated: its gzip data breaks off after %lld bytes; "
                         "download or copy it again",
                         name, (long long)gzoffset(file));
    const char *cause = strstr(message, ": "); /* which follows the descriptor's number */
    return error_set(error, STATUS_INPUT,
                     "%s: the compressed data is damaged (%s); download or copy it again", name,
                     cause ? cause + 2 : message);
}

/* Moves what has been read to a file, inflates the rest after it, and maps that. */
static bool finish_on_disk(Arena *arena, gzFile file, const char *name, Content *content,
                           Bytes *bytes, Error *error)
{
    if (!content->size)
        return error_set(error, STATUS_SYSTEM, "out of memory");
    int descriptor = storage_open_file(arena, (double)content->size, name, NULL, error);
    if (descriptor < 0)
        return false;
    size_t size = 0;
    bool ok = true;
    for (int64_t got = (int64_t)content->size; ok && got > 0;) {
        ok = descriptor_write(descriptor, content->data, (size_t)got);
        size += (size_t)got;
        got = ok ? gzread(file, content->data, CHUNK_BYTES) : 0;
    }
    ok = (ok && descriptor_write(descriptor, "", 1)) ||
         error_errno(error, STATUS_SYSTEM,
                     "%s: is larger than memory, and cannot be unpacked in the cache folder", name);
    free(content->data);
    *content = (Content){0};
    *bytes = (Bytes){NULL, size};
    if (ok && check_end(file, name, error))
        bytes->data = mapping_open(arena, descriptor, (int64_t)size + 1, true, name, error);
    close(descriptor);
    return bytes->data;
}

bool gzip_read(Arena *arena, int descriptor, const char *name, Bytes *bytes, Error *error)
{
    gzFile file = gzdopen(descriptor, "r");
    if (!file) {
        close(descriptor);
        return error_set(error, STATUS_SYSTEM, "out of memory");
    }
    gzbuffer(file, CHUNK_BYTES / 2);
    Content *content = arena_alloc_owner(arena, sizeof(Content), release_content);
    int got = 1;
    while (got > 0 && make_room(content)) {
        got = gzread(file, content->data + content->size, CHUNK_BYTES);
        content->size += (size_t)max64(got, 0);
        content->data[content->size] = '\0';
    }
    *bytes = (Bytes){content->data, content->size};
    bool ok = got > 0 ? finish_on_disk(arena, file, name, content, bytes, error)
                      : check_end(file, name, error);
    gzclose(file);
    return ok;
}
