/* A plan made ready for one GPU: its kernels loaded, its library calls planned, its batches
 * captured. */
#pragma once

#include "base/file.h"
#include "base/threads.h"
#include "memory_map.h"
#include "ranks.h"
#include "tune.h"

enum { GRAPH_SIZES = 3 };

/* One of the plan's launches. */
typedef struct {
    CUfunction function;
    Matmul matmul;
    Conv conv;
    int stream;
} BoundLaunch;

/* Starts as {gpu, plan, number, map}. */
typedef struct {
    Gpu *gpu;
    const Plan *plan;
    int number;
    const MemoryMap *map;
    CUdeviceptr memory, workspaces[GPU_STREAMS];

    struct {
        Background task;
        Arena arena;
        Bytes cubin;
        bool ok;
        Error error;
    } jit;
    CUmodule module;
    CUfunction describe_frames;
    BoundLaunch *launches;
    GpuRanks *ranks;
    CUgraphExec graphs[GRAPH_SIZES];
} Executable;

/* Starts to generate and compile the kernels, on another thread. */
void executable_start_compiling(Executable *e);
/* Raises each stream's entry of `workspace_bytes` to what the plan needs. */
bool executable_plan_libraries(Executable *e, Tuner *tuner, int64_t *workspace_bytes, Error *error);
/* Waits for the kernels and loads them. `memory` and `workspaces` must be set. */
bool executable_load(Executable *e, Error *error);
/* Lets a plan that has buckets run. All ranks call it together. */
bool executable_connect(Executable *e, GpuRanks *ranks, Error *error);
/* Enqueues that many batches on the main stream, from RunState.progress.next on. */
bool executable_enqueue(Executable *e, int64_t batches, Error *error);
/* Enqueues one launch on the main stream, for the first batch of the graph that ran last. */
bool executable_enqueue_launch(Executable *e, int launch, Error *error);
void executable_free(Executable *e);
