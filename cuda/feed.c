#include "feed.h"

#include "base/numbers.h"

#include <string.h>

enum {
    /* Enough for a copy to reach the bus's speed, and little enough that a run which begins
     * somewhere unforeseen waits only a millisecond or so. */
    SLOT_BYTES = 8 << 20,
    TASK_BYTES = 64 << 10, /* that a thread gathers at a time */
    MOST_THREADS = 8,
};

static const Column *column_of(const SampleSet *set, int column)
{
    return column < set->column_count && set->columns[column].rows ? &set->columns[column] : NULL;
}

static int64_t column_bytes(const SampleSet *set, int column)
{
    return column_of(set, column) ? set->count * set->columns[column].row_bytes : 0;
}

Feed feed_new(Gpu *gpu, const Job *job)
{
    Feed feed = {.gpu = gpu, .job = job};
    for (int set = 0; set < job->set_count; set++)
        feed.column_count = (int)max64(feed.column_count, job->sets[set].column_count);
    feed.row_bytes = ARENA_ARRAY(&gpu->arena, int64_t, feed.column_count);
    feed.offsets = ARENA_ARRAY(&gpu->arena, int64_t, (size_t)job->set_count * feed.column_count);
    for (int set = 0; set < job->set_count; set++)
        for (int column = 0; column < feed.column_count; column++)
            if (column_of(&job->sets[set], column)) {
                feed.row_bytes[column] = job->sets[set].columns[column].row_bytes;
                feed.has_windows |= job->sets[set].columns[column].step_bytes != 0;
            }
    return feed;
}

int64_t feed_whole_bytes(const Feed *feed)
{
    int64_t bytes = 0;
    for (int set = 0; set < feed->job->set_count; set++)
        for (int column = 0; column < feed->column_count; column++)
            bytes += round_up(column_bytes(&feed->job->sets[set], column), PLAN_ALIGN);
    return bytes;
}

/* The bytes of the ring's first `columns` columns. Each column has its slots side by side. */
static int64_t ring_bytes(const Feed *feed, int64_t slot_rows, int columns)
{
    int64_t bytes = 0;
    for (int column = 0; column < columns; column++)
        bytes += round_up(RING_SLOTS * slot_rows * feed->row_bytes[column], PLAN_ALIGN);
    return bytes;
}

static int64_t sample_bytes(const Feed *feed)
{
    int64_t bytes = 0;
    for (int column = 0; column < feed->column_count; column++)
        bytes += feed->row_bytes[column];
    return bytes;
}

int64_t feed_least_bytes(const Feed *feed, int rows)
{
    int64_t ring = ring_bytes(feed, rows, feed->column_count);
    return feed->has_windows ? ring : min64(feed_whole_bytes(feed), ring);
}

void feed_lay_out(Feed *feed, int rows, int64_t budget)
{
    int columns = feed->column_count;
    if (feed->has_windows || feed_whole_bytes(feed) > budget) {
        int64_t slot_bytes = (budget - (int64_t)columns * PLAN_ALIGN) / RING_SLOTS;
        feed->slot_rows = max64(rows, min64(slot_bytes, SLOT_BYTES) / max64(sample_bytes(feed), 1));
        feed->bytes = ring_bytes(feed, feed->slot_rows, columns);
    }
    for (int i = 0; i < feed->job->set_count * columns; i++) {
        if (feed->slot_rows) {
            feed->offsets[i] = ring_bytes(feed, feed->slot_rows, i % columns);
        } else {
            feed->offsets[i] = feed->bytes;
            feed->bytes +=
                round_up(column_bytes(&feed->job->sets[i / columns], i % columns), PLAN_ALIGN);
        }
    }
}

static bool upload(Feed *feed, Error *error)
{
    for (int i = 0; i < feed->job->set_count * feed->column_count; i++) {
        const SampleSet *set = &feed->job->sets[i / feed->column_count];
        const Column *column = column_of(set, i % feed->column_count);
        if (column && !gpu_write(feed->gpu, feed->memory + (CUdeviceptr)feed->offsets[i],
                                 column->rows, set->count * column->row_bytes, error))
            return false;
    }
    return true;
}

bool feed_open(Feed *feed, CUdeviceptr memory, Error *error)
{
    Gpu *gpu = feed->gpu;
    feed->memory = memory;
    if (!feed->slot_rows)
        return upload(feed, error);
    void *pinned = NULL;
    bool ok = GPU_TRY(gpu, error, cuMemHostAlloc, &pinned, (size_t)feed->bytes, 0) &&
              GPU_TRY(gpu, error, cuStreamCreate, &feed->stream, CU_STREAM_NON_BLOCKING);
    feed->pinned = pinned;
    for (FeedSlot *slot = feed->slots; ok && slot < feed->slots + RING_SLOTS; slot++)
        ok = GPU_TRY(gpu, error, cuEventCreate, &slot->copied, CU_EVENT_DISABLE_TIMING) &&
             GPU_TRY(gpu, error, cuEventCreate, &slot->consumed, CU_EVENT_DISABLE_TIMING);
    feed->pool = pool_open((int)min64(threads_available(), MOST_THREADS));
    return ok;
}

void feed_close(Feed *feed)
{
    if (feed->stream) {
        feed->gpu->cu.cuStreamSynchronize(feed->stream);
        feed->gpu->cu.cuStreamDestroy(feed->stream);
    }
    for (FeedSlot *slot = feed->slots; slot < feed->slots + RING_SLOTS; slot++) {
        if (slot->copied)
            feed->gpu->cu.cuEventDestroy(slot->copied);
        if (slot->consumed)
            feed->gpu->cu.cuEventDestroy(slot->consumed);
    }
    if (feed->pinned)
        feed->gpu->cu.cuMemFreeHost(feed->pinned);
    pool_close(feed->pool);
}

/* A segment has as many batches as one of the captured graphs, or as a few of the middle size. */
static Ring ring_for(const Feed *feed, const Cursor *cursor)
{
    int64_t batches = min64(feed->slot_rows / cursor_rows(cursor), MAX_FRAMES);
    if (batches > FEW_FRAMES)
        batches -= batches % FEW_FRAMES;
    return (Ring){(uint32_t)batches, (uint32_t)feed->slot_rows};
}

void feed_describe(const Feed *feed, const Run *run, Progress *progress, CUdeviceptr *columns)
{
    for (int i = 0; i < feed->column_count; i++)
        columns[i] = feed->memory + (CUdeviceptr)feed->offsets[run->set * feed->column_count + i];
    if (feed->slot_rows) {
        progress->ring = ring_for(feed, &run->cursor);
        progress->cursor.shuffle = 0; /* the host has done it */
    }
}

/* Where a row of the ring begins, from the start of either the pinned or the device's memory. */
static int64_t ring_offset(const Feed *feed, int column, int64_t row)
{
    return feed->offsets[column] + row * feed->row_bytes[column];
}

typedef struct {
    const Feed *feed;
    Segment segment;
    Ring ring;
    int64_t task_rows, tasks; /* a batch is gathered in `tasks` of so many rows */
} Gather;

static void gather_rows(void *context, int64_t item, __attribute__((unused)) int worker)
{
    const Gather *g = context;
    const SampleSet *set = g->segment.set;
    const Cursor *cursor = &g->segment.cursor;
    uint64_t number = g->segment.number * g->ring.batches + (uint64_t)(item / g->tasks);
    Batch batch = cursor_batch(cursor, number);
    int64_t position = ring_position(g->ring, cursor, number);
    int64_t first = item % g->tasks * g->task_rows;
    for (int64_t row = first; row < min64(first + g->task_rows, batch.live); row++) {
        int64_t sample = cursor_sample(cursor, &batch, (uint32_t)row);
        /* A routine that reads no field may be run for more samples than its set has. */
        for (int i = 0; sample < set->count && i < set->column_count; i++) {
            const Column *column = column_of(set, i);
            if (column)
                memcpy(g->feed->pinned + ring_offset(g->feed, i, position + row),
                       column_row(column, sample), (size_t)column->row_bytes);
        }
    }
}

static bool same_segment(const Segment *a, const Segment *b)
{
    const Cursor *p = &a->cursor;
    const Cursor *q = &b->cursor;
    return a->set == b->set && a->number == b->number && p->seed == q->seed &&
           p->samples == q->samples && p->batch_size == q->batch_size &&
           p->batches_per_epoch == q->batches_per_epoch && p->shuffle == q->shuffle &&
           p->rank == q->rank && p->ranks == q->ranks;
}

/* Starts a segment on its way to its slot, unless it is there. The pinned side is free once the
 * last copy from it has ended, and the device's once the batches that read it have. */
static bool fetch(Feed *feed, const Run *run, uint64_t number, Error *error)
{
    Gpu *gpu = feed->gpu;
    Segment segment = {&feed->job->sets[run->set], run->cursor, number};
    FeedSlot *slot = &feed->slots[number % RING_SLOTS];
    if (same_segment(&slot->segment, &segment))
        return true;
    slot->segment.set = NULL;
    if (!GPU_TRY(gpu, error, cuEventSynchronize, slot->copied))
        return false;

    int64_t rows = cursor_rows(&run->cursor);
    int64_t task_rows = ceil_div(TASK_BYTES, max64(sample_bytes(feed), 1));
    Gather gather = {feed, segment, ring_for(feed, &run->cursor), task_rows,
                     ceil_div(rows, task_rows)};
    pool_for(feed->pool, gather.ring.batches * gather.tasks, gather_rows, &gather);

    bool ok = GPU_TRY(gpu, error, cuStreamWaitEvent, feed->stream, slot->consumed, 0);
    for (int i = 0; ok && i < feed->column_count; i++) {
        int64_t offset = ring_offset(feed, i, (slot - feed->slots) * feed->slot_rows);
        int64_t bytes = gather.ring.batches * rows * feed->row_bytes[i];
        ok = !bytes || GPU_TRY(gpu, error, cuMemcpyHtoDAsync, feed->memory + (CUdeviceptr)offset,
                               feed->pinned + offset, (size_t)bytes, feed->stream);
    }
    slot->segment = segment;
    return ok && GPU_TRY(gpu, error, cuEventRecord, slot->copied, feed->stream);
}

bool feed_acquire(Feed *feed, const Run *run, uint64_t first, int64_t *count, Error *error)
{
    if (!feed->slot_rows)
        return true;
    uint64_t batches = ring_for(feed, &run->cursor).batches;
    if (batches == 0)
        BUG("the cursor's batch is larger than any routine's");
    *count = min64(*count, (int64_t)(batches - first % batches));
    return fetch(feed, run, first / batches, error) &&
           GPU_TRY(feed->gpu, error, cuStreamWaitEvent, feed->gpu->streams[0],
                   feed->slots[first / batches % RING_SLOTS].copied, 0);
}

bool feed_release(Feed *feed, const Run *run, uint64_t first, Error *error)
{
    if (!feed->slot_rows)
        return true;
    uint64_t number = first / ring_for(feed, &run->cursor).batches;
    return GPU_TRY(feed->gpu, error, cuEventRecord, feed->slots[number % RING_SLOTS].consumed,
                   feed->gpu->streams[0]) &&
           fetch(feed, run, number + 1, error);
}
