/* Gets the samples to where the kernels read them.
 *
 * Data that fits is copied to the device once. Otherwise it streams through a ring of two slots,
 * each of which holds a segment: some consecutive batches, with their rows already in order. While
 * the device works through one slot, host threads gather the next segment into pinned memory, and a
 * stream of its own copies it to the other. The kernels are the same either way, and so are the
 * results.
 *
 * Windows over one array always take the ring. Their rows then reach the kernels aligned, and the
 * array may be larger than any memory. */
#pragma once

#include "backend/backend.h"
#include "base/threads.h"
#include "kernels/run_state.h"
#include "runtime/gpu.h"

/* The batches that one slot holds. They start at batch `number * Ring.batches` of the cursor. */
typedef struct {
    const SampleSet *set; /* NULL for none */
    Cursor cursor;
    uint64_t number;
} Segment;

typedef struct {
    Segment segment;
    CUevent copied, consumed;
} FeedSlot;

typedef struct {
    Gpu *gpu;
    const Job *job;
    int column_count;
    int64_t *row_bytes; /* of each column */
    /* From `memory` to each column of each set. In a ring, the sets have the same offsets. */
    int64_t *offsets;
    int64_t bytes; /* on the device */
    CUdeviceptr memory;

    bool has_windows;
    int64_t slot_rows; /* 0 unless the data streams */
    char *pinned;      /* the host's image of the ring */
    CUstream stream;
    ThreadPool *pool;
    FeedSlot slots[RING_SLOTS];
} Feed;

Feed feed_new(Gpu *gpu, const Job *job);
/* The device memory that holds it all. */
int64_t feed_whole_bytes(const Feed *feed);
/* The least device memory that will do, for batches of up to `rows`. */
int64_t feed_least_bytes(const Feed *feed, int rows);
/* Lays the data out in at most `budget` bytes, which is no less than feed_least_bytes. */
void feed_lay_out(Feed *feed, int rows, int64_t budget);
/* `memory` has room for `feed->bytes`. The feed is to be closed even if this fails. */
bool feed_open(Feed *feed, CUdeviceptr memory, Error *error);
void feed_close(Feed *feed);

/* Tells the kernels where the run's samples will be. */
void feed_describe(const Feed *feed, const Run *run, Progress *progress, CUdeviceptr *columns);
/* Makes the main stream wait for batch `first`, and lowers `count` to the batches that come with
 * it. When the caller has enqueued those, feed_release starts to fetch the ones that follow, even
 * past the run's end: the next run most likely begins there. */
bool feed_acquire(Feed *feed, const Run *run, uint64_t first, int64_t *count, Error *error);
bool feed_release(Feed *feed, const Run *run, uint64_t first, Error *error);
