#include "runtime/ranks.h"

#include "base/numbers.h"

#include <nccl.h>
#include <stddef.h>

#define NCCL_FUNCTIONS(F)                                                                          \
    F(ncclGetErrorString)                                                                          \
    F(ncclGetLastError)                                                                            \
    F(ncclGetUniqueId) F(ncclCommInitRank) F(ncclGroupStart) F(ncclGroupEnd) F(ncclAllReduce)

struct GpuRanks {
    NCCL_FUNCTIONS(LIBRARY_MEMBER)
    Gpu *gpu;
    ncclComm_t communicator;
    CUstream stream;
    CUevent ready, summed;
};

static bool check(const GpuRanks *r, ncclResult_t result, Error *error)
{
    return result == ncclSuccess ||
           error_set(error, STATUS_SYSTEM, "NCCL failed: %s: %s", r->ncclGetErrorString(result),
                     r->ncclGetLastError(r->communicator));
}

bool gpu_ranks_open(Gpu *gpu, World *world, GpuRanks **ranks, Error *error)
{
#define SYMBOL(name) {#name, offsetof(GpuRanks, name)},
    static const Symbol symbols[] = {NCCL_FUNCTIONS(SYMBOL)};
#undef SYMBOL
    GpuRanks *r = *ranks = ARENA_NEW(&gpu->arena, GpuRanks);
    r->gpu = gpu;
    ncclUniqueId id = {0};
    const int urgent = -1; /* or a large kernel would keep the collective's blocks waiting */
    gpu->graph_flags = CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
    if (!library_open("libnccl.so.2", "NCCL", symbols, COUNT_OF(symbols), r, error) ||
        !GPU_TRY(gpu, error, cuStreamCreateWithPriority, &r->stream, CU_STREAM_NON_BLOCKING,
                 urgent) ||
        !GPU_TRY(gpu, error, cuEventCreate, &r->ready, CU_EVENT_DISABLE_TIMING) ||
        !GPU_TRY(gpu, error, cuEventCreate, &r->summed, CU_EVENT_DISABLE_TIMING) ||
        (world_leads(world) && !check(r, r->ncclGetUniqueId(&id), error)) ||
        !world_broadcast(world, &id, sizeof id, error))
        return false;
    world_begin_wait(world);
    ncclResult_t result =
        r->ncclCommInitRank(&r->communicator, world_size(world), id, world_rank(world));
    world_end_wait(world);
    if (result == ncclInvalidUsage)
        return error_set(
            error, STATUS_INPUT,
            "NCCL cannot join the ranks: %s; start one for each GPU, or set device=cpu",
            r->ncclGetLastError(NULL));
    return check(r, result, error);
}

bool gpu_ranks_sum(GpuRanks *r, const RankSum *sums, int count, Error *error)
{
    Gpu *gpu = r->gpu;
    if (!GPU_TRY(gpu, error, cuEventRecord, r->ready, gpu->streams[0]) ||
        !GPU_TRY(gpu, error, cuStreamWaitEvent, r->stream, r->ready, 0) ||
        !check(r, r->ncclGroupStart(), error))
        return false;
    ncclResult_t result = ncclSuccess;
    for (const RankSum *sum = sums; sum < sums + count && result == ncclSuccess; sum++)
        result =
            r->ncclAllReduce(device_pointer(sum->from), device_pointer(sum->to), (size_t)sum->count,
                             ncclFloat32, ncclSum, r->communicator, r->stream);
    ncclResult_t ended = r->ncclGroupEnd();
    return check(r, result, error) && check(r, ended, error);
}

bool gpu_ranks_join(GpuRanks *r, Error *error)
{
    Gpu *gpu = r->gpu;
    return GPU_TRY(gpu, error, cuEventRecord, r->summed, r->stream) &&
           GPU_TRY(gpu, error, cuStreamWaitEvent, gpu->streams[0], r->summed, 0);
}
