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
    uint32_t rank, ranks; /* which of the processes that share each batch this is; 0, 0 for one */
} Cursor;

/* One rank's rows of a batch. A rank that is left with none takes the batch's first row with a
 * share of 0, so that no kernel and no batch statistic ever meets an empty batch. */
typedef struct {
    uint64_t step;  /* optimizer steps finished before this batch */
    uint64_t draw;  /* in random streams: an unbatched value's, and the whole batch's first row's */
    uint32_t epoch; /* from 0 */
    uint32_t position; /* of its first row in the epoch */
    uint32_t live;     /* rows that hold a sample */
    uint32_t closes_step;
    uint32_t first_row; /* within the whole batch: row r takes draw + first_row + r */
    float share;        /* of the whole batch's samples */
} Batch;

/* The most rows that a rank's batch has. */
PORTABLE uint32_t cursor_rows(const Cursor *cursor)
{
    return cursor->ranks > 1 ? (cursor->batch_size - 1) / cursor->ranks + 1 : cursor->batch_size;
}

/* Ranks take consecutive rows, as evenly as can be. */
PORTABLE Batch cursor_divide(const Cursor *cursor, Batch whole)
{
    uint32_t each = whole.live / cursor->ranks;
    uint32_t spare = whole.live % cursor->ranks;
    uint32_t rows = each + (cursor->rank < spare);
    Batch batch = whole;
    if (rows > 0)
        batch.first_row = cursor->rank * each + (cursor->rank < spare ? cursor->rank : spare);
    batch.position += batch.first_row;
    batch.live = rows > 0 ? rows : 1;
    batch.share = (float)rows / (float)whole.live;
    return batch;
}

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
    batch.first_row = 0;
    batch.share = 1;
    return cursor->ranks > 1 ? cursor_divide(cursor, batch) : batch;
}

/* The number of the first batch of an optimizer step. */
PORTABLE uint64_t cursor_first_batch(const Cursor *cursor, uint64_t step)
{
    uint32_t steps = cursor_steps_per_epoch(cursor);
    return step / steps * cursor->batches_per_epoch + step % steps * cursor->accumulate;
}

/* The row that a live row is mixed with. It is always of the same rank. */
PORTABLE uint32_t cursor_partner(const Batch *batch, uint32_t row)
{
    return batch->live - 1 - row;
}

/* The sample in a live row. */
PORTABLE uint32_t cursor_sample(const Cursor *cursor, const Batch *batch, uint32_t row)
{
    uint32_t position = batch->position + row;
    return cursor->shuffle ? random_permute(cursor->seed, batch->epoch, cursor->samples, position)
                           : position;
}
