#pragma once

#include "compile/gpu/geometry.h"
#include "kernels/run_state.h"

/* Fills in the frames of the first `own` of a graph's `count` batches, and lists their samples, so
 * that no step has to work out the shuffle.
 *
 * A thread takes one row of one batch. The last block to finish advances Progress.next, and one
 * thread of it returns true. The generated code before this gives BATCH_SIZE, and SAMPLES_OFFSET as
 * in the MemoryMap. */
DEVICE bool describe_batches(RunState *run, int count, int own)
{
    unsigned index = blockIdx.x % count, row = blockIdx.x / count * GRID_THREADS + threadIdx.x;
    Frame frame = progress_frame(&run->progress, run->progress.next + index);
    if (index < own && row == 0)
        run->frames[index] = frame;
    if (index < own && row < frame.batch.live)
        ((uint32_t *)((char *)run + SAMPLES_OFFSET))[index * BATCH_SIZE + row] =
            cursor_sample(&run->progress.cursor, &frame.batch, row);
    __syncthreads();
    bool is_last = threadIdx.x == 0 && atomicInc(&run->described, gridDim.x - 1) == gridDim.x - 1;
    if (is_last)
        run->progress.next += own;
    return is_last;
}
