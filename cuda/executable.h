/* A plan made ready for one GPU: its kernels loaded, and its library calls planned. */
#pragma once

#include "base/file.h"
#include "base/threads.h"
#include "emit/emit.h"
#include "library/product.h"
#include "runtime/ranks.h"

/* CUDA graphs are captured for this many different numbers of batches. */
enum { GRAPH_SIZES = 3 };

/* One of the plan's launches, with its kernel or its library call, and the stream that it runs
 * on. */
typedef struct {
    CUfunction function;
    LibraryProduct product;
    int stream;
} BoundLaunch;

/* The plan's kernels, which another thread makes. */
typedef struct {
    Background task;
    Arena arena;
    PlanCode code;
    bool ok;
    Error error;
} Compilation;

/* Starts as {gpu, plan, number, map}. */
typedef struct {
    Gpu *gpu;
    const Plan *plan;
    int number;
    const MemoryMap *map;
    CUdeviceptr memory, workspaces[GPU_STREAMS];
    int replicas; /* if `memory` is a Roster, the replicas that each launch runs; else 0 */

    Compilation compilation;
    VEC(CUmodule) modules;
    CUfunction describe_frames;
    BoundLaunch *launches;
    GpuRanks *ranks;
    CUgraphExec graphs[GRAPH_SIZES];
} Executable;

/* Starts to generate and compile the kernels, on other threads. */
void executable_start_compiling(Executable *e);
/* Raises each stream's entry of `workspace_bytes` to what the plan needs. */
bool executable_plan_libraries(Executable *e, LibraryCalls *calls, int64_t *workspace_bytes,
                               Error *error);
/* Waits for the kernels and loads them. `memory` and `workspaces` must be set. */
bool executable_load(Executable *e, Error *error);
CUdeviceptr executable_address(const Executable *e, int buffer);
/* Enqueues, on the main stream, the kernel that fills in the next `batches` frames. A frame
 * describes one batch of a graph: see kernels/run_state.h. */
bool executable_describe_frames(Executable *e, int batches, Error *error);
/* Enqueues one launch, for the batch in that frame. With `overlap`, a kernel may start its preamble
 * before the one before it has finished. */
bool executable_launch(Executable *e, int launch, CUstream stream, int frame, bool overlap,
                       Error *error);
void executable_free(Executable *e);
