#include "cuda/mock_gpu.h"

#include "cuda/problems.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters): the driver decides the parameters. */

MockGpu mock_gpu;

static CUresult allocate(CUdeviceptr *address, size_t bytes)
{
    if (mock_gpu.memory_limit && (int64_t)bytes > mock_gpu.memory_limit)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = (uintptr_t)malloc(bytes);
    mock_gpu.allocations++;
    mock_gpu.live_allocations++;
    return CUDA_SUCCESS;
}

static CUresult release(CUdeviceptr address)
{
    free(device_pointer(address));
    mock_gpu.live_allocations--;
    return CUDA_SUCCESS;
}

static CUresult set_bytes(CUdeviceptr address, unsigned char byte, size_t count, CUstream stream)
{
    memset(device_pointer(address), byte, count);
    return CUDA_SUCCESS;
}

static CUresult read_bytes(void *to, CUdeviceptr from, size_t count, CUstream stream)
{
    memcpy(to, device_pointer(from), count);
    return CUDA_SUCCESS;
}

static CUresult explain(CUresult result, const char **text)
{
    *text = result == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : NULL;
    return CUDA_SUCCESS;
}

/* A function's handle is its name. */
static CUresult find_function(CUfunction *function, CUmodule module, const char *name)
{
    *function = (CUfunction)name;
    return CUDA_SUCCESS;
}

static void *address_in(void *argument)
{
    void *address = NULL;
    memcpy(&address, argument, sizeof address);
    return address;
}

static void compare(const Probe *probe, const void *result, int parts, float *worst)
{
    mock_gpu.comparisons++;
    for (int64_t element = 0; element < probe_elements(probe); element++) {
        int64_t at[4];
        float found = element_load(result, probe->is_bf16, probe_locate(probe, element, at));
        int sum = 0;
        for (int part = 0; part < parts; part++)
            sum += probe_expected(probe, at, part, parts);
        *worst = fmaxf(*worst, probe_error(probe, found, probe_finish(probe, at, sum)));
    }
}

static void rectify(const MatmulProblem *p, void *result)
{
    for (int64_t i = 0; i < p->rows * p->columns; i++)
        if (element_load(result, p->result.is_bf16, i) < 0)
            element_store(result, p->result.is_bf16, i, 0);
}

static CUresult launch(const CUlaunchConfig *config, CUfunction function, void **arguments,
                       void **extra)
{
    const char *name = (const char *)function;
    CHECK(config->gridDimX > 0);
    if (strcmp(name, "probe_fill") == 0) {
        for (int operand = 0; operand < 2; operand++)
            for (int64_t item = 0; item < probe_words(arguments[0], operand); item++)
                probe_fill_word(arguments[0], operand, address_in(arguments[1 + operand]), item);
        const Probe *probe = arguments[0];
        for (int64_t column = 0; column < probe_biases(probe); column++)
            element_store(address_in(arguments[3]), probe->is_bf16, column,
                          probe_bias(probe, column));
    } else if (strcmp(name, "rectify") == 0) {
        rectify(arguments[0], address_in(arguments[1]));
    } else if (strcmp(name, "probe_compare") == 0) {
        compare(arguments[0], address_in(arguments[1]), *(int *)arguments[2] ? 32 : 1,
                address_in(arguments[3]));
    } else {
        CHECK_STRING(name, "matrix_vector");
        Problem problem = {PROBLEM_MATMUL, .matmul = *(MatmulProblem *)arguments[0]};
        problem_solve(&problem, address_in(arguments[1]), address_in(arguments[2]), NULL,
                      address_in(arguments[3]));
    }
    return CUDA_SUCCESS;
}

static CUresult elapsed(float *milliseconds, CUevent start, CUevent end)
{
    *milliseconds = mock_gpu.milliseconds;
    mock_gpu.timings++;
    return CUDA_SUCCESS;
}

#define SUCCEEDS(name, ...)                                                                        \
    static CUresult name(__VA_ARGS__)                                                              \
    {                                                                                              \
        return CUDA_SUCCESS;                                                                       \
    }

SUCCEEDS(synchronize, CUstream stream)
SUCCEEDS(begin_capture, CUstream stream, CUstreamCaptureMode mode)
SUCCEEDS(end_capture, CUstream stream, CUgraph *graph)
SUCCEEDS(instantiate, CUgraphExec *executable, CUgraph graph, unsigned long long flags)
SUCCEEDS(launch_graph, CUgraphExec graph, CUstream stream)
SUCCEEDS(record, CUevent event, CUstream stream)
SUCCEEDS(unload, CUmodule module)

/* NOLINTEND(misc-unused-parameters) */

Gpu mock_gpu_open(Precision precision)
{
    static const Driver driver = {
        .version = "13.0",
        .cuMemAlloc = allocate,
        .cuMemFree = release,
        .cuMemsetD8Async = set_bytes,
        .cuMemcpyDtoHAsync = read_bytes,
        .cuGetErrorString = explain,
        .cuModuleGetFunction = find_function,
        .cuModuleUnload = unload,
        .cuLaunchKernelEx = launch,
        .cuEventElapsedTime = elapsed,
        .cuStreamSynchronize = synchronize,
        .cuStreamBeginCapture = begin_capture,
        .cuStreamEndCapture = end_capture,
        .cuGraphInstantiateWithFlags = instantiate,
        .cuGraphLaunch = launch_graph,
        .cuEventRecord = record,
    };
    mock_gpu = (MockGpu){0};
    setenv("XDG_CACHE_HOME", test_folder(), 1);
    return (Gpu){.cu = driver,
                 .library_module = (CUmodule)&mock_gpu,
                 .name = "mock",
                 .target = target_typical_gpu(precision, ENGINE_LIBRARY)};
}
