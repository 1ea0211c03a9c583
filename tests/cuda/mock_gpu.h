/* A Gpu whose memory is the host's. It runs the kernels of cuda/kernels/library.cuh as plain loops,
 * and has a cache of its own. */
#pragma once

#include "runtime/gpu.h"

typedef struct {
    int allocations, live_allocations, comparisons, timings;
    int64_t memory_limit; /* for one allocation; 0 for none */
    float milliseconds;   /* what any timing gives */
} MockGpu;

extern MockGpu mock_gpu;

/* Like a new process, it starts the counts again and keeps the cache. Close it with gpu_close. */
Gpu mock_gpu_open(Precision precision);
