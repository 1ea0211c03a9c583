#include "formats/gzip.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "formats/array.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WINDOW = MAX_WBITS + 16,
    RAW_WINDOW = -MAX_WBITS,
    BEST_RATIO = 1032, /* of any deflate stream */
    /* zlib checksums what each call wrote, which at this size is still in the cache. */
    CHUNK_BYTES = 256 << 10,
};

typedef struct {
    const char *name;
    Bytes packed;
    int window;
    uint8_t *out; /* what does not fit here is only counted */
    int64_t capacity;
    int64_t size;
} Inflation;

static bool another_member(const Inflation *job, const uint8_t *next)
{
    const uint8_t *end = job->packed.data + job->packed.size;
    return job->window == GZIP_WINDOW && end - next >= 2 && next[0] == 0x1f && next[1] == 0x8b;
}

/* zlib's last status; Z_MEM_ERROR also once the content could not be held. */
static int inflate_members(Inflation *job, z_stream *stream)
{
    uint8_t spill[32 << 10];
    const uint8_t *end = job->packed.data + job->packed.size;
    int64_t limit = -1;
    int status = Z_OK;
    job->size = 0;
    while (status == Z_OK) {
        bool fits = job->size < job->capacity;
        if (!fits && limit < 0)
            limit = job->capacity + memory_available();
        if (!fits && job->size > limit)
            return Z_MEM_ERROR;
        uInt room = fits ? (uInt)min64(job->capacity - job->size, CHUNK_BYTES) : sizeof spill;
        stream->next_out = fits ? job->out + job->size : spill;
        stream->avail_out = room;
        stream->avail_in = (uInt)min64(end - stream->next_in, 1 << 30);
        status = inflate(stream, Z_NO_FLUSH);
        job->size += room - stream->avail_out;
        if (status == Z_STREAM_END && another_member(job, stream->next_in))
            status = inflateReset(stream);
    }
    return status;
}

static bool inflate_once(Inflation *job, Error *error)
{
    z_stream stream = {.next_in = job->packed.data};
    int status = inflateInit2(&stream, job->window);
    if (status == Z_OK)
        status = inflate_members(job, &stream);
    const char *cause = stream.msg ? stream.msg : "bad data";
    inflateEnd(&stream);
    if (status == Z_STREAM_END)
        return true;
    if (status == Z_MEM_ERROR)
        return error_set(error, STATUS_INPUT, "%s: inflates to more than the memory available",
                         job->name);
    if (status == Z_BUF_ERROR)
        return error_set(error, STATUS_INPUT,
                         "%s: the file is truncated: its gzip data breaks off after %zu bytes; "
                         "download or copy it again",
                         job->name, job->packed.size);
    return error_set(error, STATUS_INPUT,
                     "%s: the compressed data is damaged (%s); download or copy it again",
                     job->name, cause);
}

/* The stated size is only a guess: gzip keeps it modulo 2^32 for each member, and in a truncated
 * file it is noise. If it proves too small, the first pass has counted the true size. */
static bool inflate_all(Arena *arena, Inflation job, uint64_t guess, Bytes *bytes, Error *error)
{
    Arena first = {0};
    if (guess / BEST_RATIO <= job.packed.size)
        job.out = memory_take(&first, 1, (int64_t)guess + 1, job.name, error);
    job.capacity = job.out ? (int64_t)guess + 1 : 0;
    bool ok = inflate_once(&job, error);
    if (ok && job.size >= job.capacity) {
        arena_free(&first);
        job.capacity = job.size + 1;
        job.out = memory_take(&first, 1, job.capacity, job.name, error);
        ok = job.out && inflate_once(&job, error);
    }
    arena_adopt(arena, &first);
    *bytes = (Bytes){job.out, (size_t)job.size};
    return ok;
}

bool gzip_inflate(Arena *arena, const char *name, Bytes packed, Bytes *bytes, Error *error)
{
    uint64_t stated = packed.size < 4 ? 0 : load_unsigned(packed.data + packed.size - 4, 4, false);
    Inflation job = {.name = name, .packed = packed, .window = GZIP_WINDOW};
    return inflate_all(arena, job, stated, bytes, error);
}

bool deflate_inflate(Arena *arena, const char *name, Bytes packed, uint64_t size, Bytes *bytes,
                     Error *error)
{
    Inflation job = {.name = name, .packed = packed, .window = RAW_WINDOW};
    return inflate_all(arena, job, size, bytes, error);
}
