/* Which samples a batch holds, as a pure function of the batch's number. Back ends, the training
 * loop and device code all ask here, so they cannot disagree. */
#pragma once

#include "base/portable.h"
#include "base/random.h"

typedef struct {
    uint64_t seed;
    uint32_t samples; /* in an epoch: the first this many of the sample set */
    uint32_t batch_size;
    uint32_t batches_per_epoch; /* one fewer than covers `samples` drops a short last batch */
    uint32_t accumulate;        /* batches to an optimizer step; an epoch's last may have fewer */
    uint32_t shuffle;           /* 0 or 1 */
    float lr_scale;
} Cursor;

typedef struct {
    uint64_t step;     /* optimizer steps finished before this batch */
    uint64_t draw;     /* row r takes draw + r from each random stream; an unbatched value, draw */
    uint32_t epoch;    /* from 0 */
    uint32_t position; /* of its first row in the epoch */
    uint32_t live;     /* rows that hold a sample */
    uint32_t closes_step;
} Batch;

PORTABLE uint32_t cursor_steps_per_epoch(const Cursor *cursor)
{
    return (cursor->batches_per_epoch - 1) / cursor->accumulate + 1;
}

/* Batches are numbered from 0, on through the epochs. */
PORTABLE Batch cursor_batch(const Cursor *cursor, uint64_t number)
{
    uint64_t epoch = number / cursor->batches_per_epoch;
    uint32_t within = (uint32_t)(number - epoch * cursor->batches_per_epoch);
    Batch batch;
    batch.step = epoch * cursor_steps_per_epoch(cursor) + within / cursor->accumulate;
    batch.draw = number * cursor->batch_size;
    batch.epoch = (uint32_t)epoch;
    batch.position = within * cursor->batch_size;
    uint32_t left = cursor->samples - batch.position;
    batch.live = left < cursor->batch_size ? left : cursor->batch_size;
    batch.closes_step =
        (within + 1) % cursor->accumulate == 0 || within + 1 == cursor->batches_per_epoch;
    return batch;
}

/* The number of the first batch of an optimizer step. */
PORTABLE uint64_t cursor_first_batch(const Cursor *cursor, uint64_t step)
{
    uint32_t steps = cursor_steps_per_epoch(cursor);
    return step / steps * cursor->batches_per_epoch + step % steps * cursor->accumulate;
}

/* The sample in a live row. */
PORTABLE uint32_t cursor_sample(const Cursor *cursor, const Batch *batch, uint32_t row)
{
    uint32_t position = batch->position + row;
    return cursor->shuffle ? random_permute(cursor->seed, batch->epoch, cursor->samples, position)
                           : position;
}
