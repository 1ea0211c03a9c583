#include "data/images/pass.h"

#include "base/storage.h"
#include "base/table.h"
#include "base/version.h"
#include "data/images/cache.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>

enum { FILES_PER_REPORT = 64 /* for each thread */, MANY_FILES = 2000, MANY_BYTES = 16 << 20 };

bool picture_load(Arena *arena, const char *path, PictureOptions options, Raster *raster,
                  Error *error)
{
    Bytes bytes;
    return file_read(arena, path, FILE_NO_LIMIT, &bytes, error) &&
           picture_read(arena, path, bytes, options, raster, error);
}

typedef struct {
    const Source *source;
    _Atomic uint64_t state; /* a sum, so that the threads' order does not matter */
    _Atomic int64_t bytes;
} Census;

/* The time of the last change of status catches a rewrite whose modification time was put back. */
static void census_job(void *context, int64_t item, int worker)
{
    (void)worker;
    Census *census = context;
    struct stat file = {0};
    stat(census->source->strings[item], &file);
    int64_t facts[] = {item,
                       (int64_t)file.st_ino,
                       file.st_size,
                       file.st_mtim.tv_sec,
                       file.st_mtim.tv_nsec,
                       file.st_ctim.tv_sec,
                       file.st_ctim.tv_nsec};
    census->state += hash_bytes(0, facts, sizeof facts);
    census->bytes += file.st_size;
}

/* False if the rows are not to be cached. */
static bool find_key(const DataContext *cx, const Source *source, const Pass *pass, CacheKey *key)
{
    CachePolicy policy = cx->spec->images.cache;
    int64_t count = source->array.dim[0];
    if (policy == CACHE_NEVER || cx->predicts || cx->request->largest_side ||
        __builtin_mul_overflow(count, pass->row_bytes, &key->bytes))
        return false;
    Census census = {.source = source};
    pool_for(cx->pool, count, census_job, &census);
    const char *subject =
        arena_format(cx->scratch, "%s %s %s %s %s", NNTRAIN_VERSION, pass->purpose, source->field,
                     split_name(source->split), path_absolute(cx->scratch, source->name));
    key->subject = hash_bytes(0, subject, strlen(subject));
    key->state = census.state;
    return policy == CACHE_ALWAYS || count >= MANY_FILES ||
           max64(census.bytes, key->bytes) >= MANY_BYTES;
}

typedef struct {
    const Source *source;
    const Pass *pass;
    char *rows;
    int64_t first; /* of the files in hand */
    atomic_bool failed;
    Error *error; /* for the first thread that fails */
} Stretch;

static void work_job(void *context, int64_t item, int worker)
{
    (void)worker;
    Stretch *stretch = context;
    const Pass *pass = stretch->pass;
    int64_t sample = stretch->first + item;
    Arena arena = {0};
    Error error;
    if (!stretch->failed &&
        !pass->work(pass->settings, &arena, stretch->source->strings[sample],
                    stretch->rows + sample * pass->row_bytes, &error) &&
        !atomic_exchange(&stretch->failed, true))
        *stretch->error = error;
    arena_free(&arena);
}

static bool fill_rows(const DataContext *cx, const Source *source, const Pass *pass, void *rows)
{
    const DataProgress *progress = &cx->request->progress;
    int64_t total = source->array.dim[0];
    Stretch stretch = {.source = source, .pass = pass, .rows = rows, .error = cx->error};
    while (stretch.first < total && !stretch.failed) {
        int64_t count =
            min64(total - stretch.first, (int64_t)FILES_PER_REPORT * pool_size(cx->pool));
        pool_for(cx->pool, count, work_job, &stretch);
        stretch.first += count;
        if (pass->decodes && progress->report)
            progress->report(progress->context, stretch.failed ? total : stretch.first, total);
    }
    cx->journal->met_damage |= stretch.failed;
    return !stretch.failed;
}

const void *pass_run(const DataContext *cx, const Source *source, const Pass *pass, Arena *arena)
{
    CacheKey key = {0};
    CacheDraft draft;
    bool is_cached = find_key(cx, source, pass, &key);
    const void *found = is_cached ? image_cache_find(arena, key) : NULL;
    if (found)
        return found;
    if (is_cached && image_cache_begin(key, &draft)) {
        bool ok = fill_rows(cx, source, pass, draft.rows);
        if (ok && key.bytes >= MANY_BYTES)
            context_note(cx, "%s: %s of decoded images are kept in %s for the next run",
                         source->name, text_byte_size(cx->scratch, (double)key.bytes),
                         cache_folder(cx->scratch));
        return image_cache_end(&draft, ok ? arena : NULL, cx->error);
    }
    void *rows =
        storage_take(arena, source->array.dim[0], pass->row_bytes, source->name, cx->error);
    if (!rows)
        error_fill(cx->error, STATUS_INPUT, "%s; give data.fields.%s a smaller shape",
                   arena_string(cx->scratch, cx->error->message), source->field);
    return rows && fill_rows(cx, source, pass, rows) ? rows : NULL;
}
