/* What the host and the kernels both know about a run. It lies at the start of the device's one
 * allocation, because capture freezes a kernel's arguments, and all of this changes between
 * replays. */
#pragma once

#include "ir/cursor.h"

/* The batches in the largest CUDA graph, and in the next. */
enum { MAX_FRAMES = 64, FEW_FRAMES = 8 };

enum { RING_SLOTS = 2 };

/* Where streamed rows lie: see feed.h. All zero if the data is on the device. */
typedef struct {
    uint32_t batches, rows; /* of each slot */
} Ring;

/* One batch of the graph that is running. A kernel's `frame` argument says which is its own. */
typedef struct {
    Batch batch;
    uint64_t number;
} Frame;

#define NOT_DIVERGED (~(uint64_t)0)

/* The host writes this before a run, and reads it after. */
typedef struct {
    Cursor cursor;
    uint64_t next;     /* the first batch of the next graph */
    uint64_t diverged; /* the batch that gave a non-finite value, or NOT_DIVERGED */
    Ring ring;
} Progress;

/* The row of the ring at which a batch begins. */
PORTABLE uint32_t ring_position(Ring ring, const Cursor *cursor, uint64_t number)
{
    return (uint32_t)(number / ring.batches % RING_SLOTS) * ring.rows +
           (uint32_t)(number % ring.batches) * cursor_rows(cursor);
}

PORTABLE Frame progress_frame(const Progress *progress, uint64_t number)
{
    Frame frame = {cursor_batch(&progress->cursor, number), number};
    if (progress->ring.batches)
        frame.batch.position = ring_position(progress->ring, &progress->cursor, number);
    return frame;
}

/* The addresses of the sample set's columns follow it. */
typedef struct {
    Frame frames[MAX_FRAMES]; /* of the graph that is running */
    unsigned described;       /* the blocks of describe_frames that are done; else zero */
    Progress progress;
} RunState;
