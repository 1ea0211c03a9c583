#include "formats/gzip.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* zlib checksums what each call wrote, which at this size is still in the cache. */
enum { CHUNK_BYTES = 256 << 10, CHECKED_FROM = 64 << 20 };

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
    size_t more = content->size / 4 + 2 * (size_t)CHUNK_BYTES;
    if (content->size >= CHECKED_FROM && (int64_t)more > memory_available())
        return false;
    uint8_t *grown = realloc(content->data, content->capacity + more);
    if (grown)
        *content = (Content){grown, content->size, content->capacity + more};
    return grown;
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
    }
    bool ok = got > 0 ? error_set(error, STATUS_INPUT,
                                  "%s: its content is larger than the memory available", name)
                      : check_end(file, name, error);
    gzclose(file);
    if (ok) {
        content->data[content->size] = '\0';
        *bytes = (Bytes){content->data, content->size};
    }
    return ok;
}
