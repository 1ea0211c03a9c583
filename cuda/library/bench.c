#include "library/bench.h"

#include "base/numbers.h"
#include "library/own.h"

#include <math.h>

enum {
    NAN_BYTE = 0xff, /* as fp32 and as bf16 */
    /* Tensors are aligned to this, with at least as many bytes of NaN before and after each. */
    GAP = 256,
    /* A filter gradient with fewer elements cannot fill the GPU with a thread for each. */
    FEW_ELEMENTS = 1 << 17,
    TIMED_RUNS = 8,
    TIMED_ROUNDS = 3,
};

/* Timing stops early if a round takes this many milliseconds, which is long enough to be steady,
 * and is also slower than the rival by this factor. */
static const double STEADY_ROUND = 0.5;
static const double PLAIN_LOSS = 1.2;

static void release(Gpu *gpu, Allocation *allocation)
{
    if (allocation->address)
        gpu->cu.cuMemFree(allocation->address);
    *allocation = (Allocation){0};
}

/* Makes the allocation hold that many bytes of NaN. */
static bool reserve(Gpu *gpu, Allocation *allocation, int64_t bytes, Error *error)
{
    if (bytes > allocation->bytes) {
        release(gpu, allocation);
        if (!GPU_TRY(gpu, error, cuMemAlloc, &allocation->address, (size_t)bytes))
            return false;
        allocation->bytes = bytes;
    }
    return GPU_TRY(gpu, error, cuMemsetD8Async, allocation->address, NAN_BYTE, (size_t)bytes,
                   gpu->streams[0]);
}

bool bench_prepare(Bench *bench, const Problem *problem, Error *error)
{
    Gpu *gpu = bench->gpu;
    bench->probe = problem_probe(problem);
    /* The first GAP bytes are for bench_compare's answer. */
    int64_t offsets[5] = {2 * GAP}; /* of the two operands, the result, the bias and the end */
    for (int i = 0; i < 4; i++)
        offsets[i + 1] = offsets[i] + round_up(probe_bytes(&bench->probe, i), GAP) + GAP;
    CUfunction fill = NULL;
    if (!own_kernel_find(gpu, "probe_fill", &fill, error) ||
        !reserve(gpu, &bench->tensors, offsets[4], error))
        return false;
    CUdeviceptr start = bench->tensors.address;
    bench->operands = (Operands){
        {start + offsets[0], start + offsets[1]}, start + offsets[2], .bias = start + offsets[3]};
    void *arguments[] = {&bench->probe, &bench->operands.in[0], &bench->operands.in[1],
                         &bench->operands.bias};
    int64_t words = max64(probe_words(&bench->probe, 0), probe_words(&bench->probe, 1));
    return own_kernel_launch(gpu, fill, words, arguments, gpu->streams[0], error);
}

bool bench_run(Bench *bench, LibraryCall *call, Error *error)
{
    Gpu *gpu = bench->gpu;
    if (!reserve(gpu, &bench->workspace, call->kernel.workspace_bytes + GAP, error))
        return false;
    bench->operands.workspace = bench->workspace.address;
    return GPU_TRY(gpu, error, cuMemsetD8Async, bench->operands.out, NAN_BYTE,
                   (size_t)probe_bytes(&bench->probe, 2), gpu->streams[0]) &&
           call->ops->run(call, &bench->operands, gpu->streams[0], error);
}

bool bench_compare(Bench *bench, float *worst, Error *error)
{
    Gpu *gpu = bench->gpu;
    int64_t elements = probe_elements(&bench->probe);
    int by_warp = bench->probe.problem.kind == PROBLEM_CONV_GRAD_WEIGHT && elements < FEW_ELEMENTS;
    CUdeviceptr answer = bench->tensors.address;
    void *arguments[] = {&bench->probe, &bench->operands.out, &by_warp, &answer};
    CUfunction compare = NULL;
    return own_kernel_find(gpu, "probe_compare", &compare, error) &&
           GPU_TRY(gpu, error, cuMemsetD8Async, answer, 0, sizeof *worst, gpu->streams[0]) &&
           own_kernel_launch(gpu, compare, by_warp ? 32 * elements : elements, arguments,
                             gpu->streams[0], error) &&
           gpu_read(gpu, worst, answer, sizeof *worst, error);
}

static bool time_graph(Gpu *gpu, CUgraphExec graph, float *milliseconds, Error *error)
{
    CUstream stream = gpu->streams[0];
    return GPU_TRY(gpu, error, cuEventRecord, gpu->events[0], stream) &&
           GPU_TRY(gpu, error, cuGraphLaunch, graph, stream) &&
           GPU_TRY(gpu, error, cuEventRecord, gpu->events[1], stream) &&
           GPU_TRY(gpu, error, cuStreamSynchronize, stream) &&
           GPU_TRY(gpu, error, cuEventElapsedTime, milliseconds, gpu->events[0], gpu->events[1]);
}

double bench_time(Bench *bench, LibraryCall *call, double rival)
{
    Gpu *gpu = bench->gpu;
    Error ignored;
    /* A library loads its kernel and may allocate at the first run, which must not be captured. */
    if (!bench_run(bench, call, &ignored) || !gpu_begin_capture(gpu, &ignored))
        return INFINITY;
    bool ok = true;
    for (int i = 0; ok && i < TIMED_RUNS; i++)
        ok = call->ops->run(call, &bench->operands, gpu->streams[0], &ignored);
    CUgraphExec graph = NULL;
    ok = gpu_end_capture(gpu, ok, &graph, &ignored);
    double best = INFINITY;
    for (int round = 0; ok && round < TIMED_ROUNDS; round++) {
        float milliseconds = 0;
        ok = time_graph(gpu, graph, &milliseconds, &ignored);
        best = fmin(best, milliseconds);
        if (best > fmax(STEADY_ROUND, PLAIN_LOSS * rival))
            break;
    }
    if (graph)
        gpu->cu.cuGraphExecDestroy(graph);
    return ok ? best : INFINITY;
}

void bench_free(Bench *bench)
{
    release(bench->gpu, &bench->tensors);
    release(bench->gpu, &bench->workspace);
}
