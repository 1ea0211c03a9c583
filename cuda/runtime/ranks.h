/* The GPUs of a data-parallel job, joined by NCCL. Its collectives run on a stream of their own,
 * and may be captured. Like the context, it lasts until the process ends: taking it down would wait
 * for ranks that may be dead. */
#pragma once

#include "runtime/gpu.h"
#include "world/world.h"

typedef struct GpuRanks GpuRanks;

/* `count` floats, to be summed over the ranks. */
typedef struct {
    CUdeviceptr from, to;
    int64_t count;
} RankSum;

/* Every rank calls it. */
bool gpu_ranks_open(Gpu *gpu, World *world, GpuRanks **ranks, Error *error);
/* Starts the sums, as one collective, once what is on the main stream so far is done. */
bool gpu_ranks_sum(GpuRanks *ranks, const RankSum *sums, int count, Error *error);
/* Makes the main stream wait for every sum that has been started. */
bool gpu_ranks_join(GpuRanks *ranks, Error *error);
