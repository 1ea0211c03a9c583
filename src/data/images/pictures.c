#include "data/images/pictures.h"

#include "base/table.h"

enum { IMAGES_PER_REPORT = 64 }; /* for each thread */

typedef struct {
    int64_t sample; /* the first that this worker failed on, or -1 */
    Error error;
} Failure;

typedef struct Batch Batch;

/* Work on each sample of a source, a stretch at a time. */
struct Batch {
    const Source *source;
    bool (*work)(const Batch *batch, Arena *arena, int64_t sample, Error *error);
    Image *sizes; /* where measuring goes */
    Image to;     /* where converting goes, with the pixels of the first sample */
    int64_t first;
    Failure *failures;
};

static void batch_job(void *context, int64_t item, int worker)
{
    const Batch *batch = context;
    Failure *failure = &batch->failures[worker];
    int64_t sample = batch->first + item;
    if (failure->sample >= 0 && failure->sample < sample)
        return;
    Arena arena = {0};
    if (!batch->work(batch, &arena, sample, &failure->error))
        failure->sample = sample;
    arena_free(&arena);
}

/* Reports the earliest failure, so that the message does not depend on the threads. */
static bool batch_check(const DataContext *cx, const Batch *batch)
{
    const Failure *earliest = NULL;
    for (int i = 0; i < pool_size(cx->pool); i++) {
        const Failure *failure = &batch->failures[i];
        if (failure->sample >= 0 && (!earliest || failure->sample < earliest->sample))
            earliest = failure;
    }
    if (!earliest)
        return true;
    *cx->error = earliest->error;
    if (!batch->source->sheet)
        return false;
    return error_prefix(cx->error, "%s", source_where(cx, batch->source, earliest->sample));
}

static bool batch_run(const DataContext *cx, Batch *batch, bool reported)
{
    int workers = pool_size(cx->pool);
    int64_t total = batch->source->array.dim[0];
    const DataProgress *progress = &cx->request->progress;
    batch->failures = ARENA_ARRAY(cx->scratch, Failure, (size_t)workers);
    for (int i = 0; i < workers; i++)
        batch->failures[i].sample = -1;
    while (batch->first < total) {
        int64_t count = min64(total - batch->first, (int64_t)IMAGES_PER_REPORT * workers);
        pool_for(cx->pool, count, batch_job, batch);
        if (!batch_check(cx, batch))
            return false;
        batch->first += count;
        if (reported && progress->report)
            progress->report(progress->context, batch->first, total);
    }
    return true;
}

static bool measure_one(const Batch *batch, Arena *arena, int64_t sample, Error *error)
{
    const char *path = batch->source->strings[sample];
    Bytes bytes;
    return file_read(arena, path, FILE_NO_LIMIT, &bytes, error) &&
           image_measure(path, bytes, &batch->sizes[sample], error);
}

bool pictures_measure(const DataContext *cx, const FieldLoad *load, Image *size)
{
    Source *source = load->sources.items[0];
    size_t count = (size_t)source->array.dim[0];
    Batch batch = {
        .source = source, .work = measure_one, .sizes = ARENA_ARRAY(cx->scratch, Image, count)};
    if (!batch_run(cx, &batch, false))
        return false;
    Table first_of_size = {.arena = cx->scratch};
    size_t *votes = ARENA_ARRAY(cx->scratch, size_t, count);
    int best = 0;
    int channels = 1;
    for (size_t i = 0; i < count; i++) {
        int key[] = {batch.sizes[i].height, batch.sizes[i].width};
        int first = table_intern(&first_of_size, key, sizeof key, (int)i);
        if (++votes[first] > votes[best])
            best = first;
        channels = (int)max64(channels, batch.sizes[i].channels);
    }
    *size = batch.sizes[best];
    size->channels = channels;
    if (votes[best] < count)
        context_note(cx,
                     "the images differ in size, so all become [%d, %d], the commonest; "
                     "data.fields.%s.shape chooses another",
                     size->height, size->width, load->field->name);
    return true;
}

static bool convert_one(const Batch *batch, Arena *arena, int64_t sample, Error *error)
{
    const Source *source = batch->source;
    Image from;
    Image to = batch->to;
    to.pixels += sample * image_bytes(to);
    if (source->kind == SOURCE_IMAGES) {
        const char *path = source->strings[sample];
        /* Twice the side leaves the last shrinking to our filter, which is better than JPEG's. */
        int least_side = (int)min64(2 * max64(to.height, to.width), INT32_MAX);
        Bytes bytes;
        if (!file_read(arena, path, FILE_NO_LIMIT, &bytes, error) ||
            !image_decode(arena, path, bytes, least_side, &from, error))
            return false;
    } else {
        const int64_t *dim = source->array.dim;
        from = (Image){(int)dim[1], (int)dim[2], source->array.rank == 4 ? (int)dim[3] : 1, NULL};
        from.pixels = (uint8_t *)source->array.data + sample * image_bytes(from);
        image_flatten(&from);
    }
    image_convert(from, to);
    return true;
}

bool pictures_convert(const DataContext *cx, Source *source, Image size)
{
    Arena fresh = {0};
    Array next = {.type = ELEMENT_U8,
                  .rank = 4,
                  .dim = {source->array.dim[0], size.height, size.width, size.channels}};
    Batch batch = {.source = source, .work = convert_one, .to = size};
    batch.to.pixels = source_allocate(cx, source, &fresh, &next);
    source->decoded = source->kind == SOURCE_IMAGES;
    bool ok = batch.to.pixels && batch_run(cx, &batch, source->decoded);
    if (!batch.to.pixels)
        error_fill(cx->error, STATUS_INPUT, "%s; give data.fields.%s a smaller shape",
                   cx->error->message, source->field);
    return source_replace(source, &fresh, next, ok);
}
