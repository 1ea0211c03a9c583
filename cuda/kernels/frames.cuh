#pragma once

#include "kernels/describe.cuh"

/* The first kernel of every graph of a model that runs alone. */
extern "C" __global__ void describe_frames(RunState *run, int count)
{
    describe_batches(run, count, count);
}
