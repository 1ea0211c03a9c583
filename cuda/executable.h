/* A plan made ready for one GPU: its kernels loaded, and its library calls planned. */
#pragma once

#include "base/file.h"
#include "base/threads.h"
#include "emit/emit.h"
#include "library/product.h"
#include "runtime/ranks.h"

enum { GRAPH_SIZES = 3 };

/* One of the plan's launches. */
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
    int replicas; /* that each launch runs, if `memory` is a Roster; else 0 */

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
/* Enqueues, on the main stream, the kernel that says what the next `batches` frames hold. */
bool executable_describe_frames(Executable *e, int batches, Error *error);
/* Enqueues one launch, for the batch in that frame. With `overlap`, a kernel may start its preamble
 * before the one before it has finished. */
bool executable_launch(Executable *e, int launch, CUstream stream, int frame, bool overlap,
                       Error *error);
void executable_free(Executable *e);
