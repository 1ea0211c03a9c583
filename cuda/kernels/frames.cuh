#pragma once

#include "kernels/run_state.h"

/* The first kernel of every graph: frames[i] describes the graph's batch i. One thread a frame. */
extern "C" __global__ void describe_frames(RunState *run, int count)
{
    run->frames[threadIdx.x] = progress_frame(&run->progress, run->progress.next + threadIdx.x);
    __syncthreads();
    if (threadIdx.x == 0)
        run->progress.next += count;
}
