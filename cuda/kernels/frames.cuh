#pragma once

#include "compile/gpu/geometry.h"
#include "kernels/run_state.h"

/* The first kernel of every graph. It describes each of the graph's `count` batches in a frame, and
 * lists their samples, so that no step has to work out the shuffle. A thread takes one row. The
 * generated code before this gives BATCH_SIZE, and SAMPLES_OFFSET as in the MemoryMap. */
extern "C" __global__ void describe_frames(RunState *run, int count)
{
    unsigned index = blockIdx.x % count, row = blockIdx.x / count * GRID_THREADS + threadIdx.x;
    Frame frame = progress_frame(&run->progress, run->progress.next + index);
    if (row == 0)
        run->frames[index] = frame;
    if (row < frame.batch.live)
        ((uint32_t *)((char *)run + SAMPLES_OFFSET))[index * BATCH_SIZE + row] =
            cursor_sample(&run->progress.cursor, &frame.batch, row);
    __syncthreads();
    if (threadIdx.x == 0 && atomicInc(&run->described, gridDim.x - 1) == gridDim.x - 1)
        run->progress.next += count;
}
