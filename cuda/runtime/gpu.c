#include "runtime/gpu.h"

#include "backend/backend.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/threads.h"
#include "runtime/jit.h"

#include <string.h>

/* The oldest that this toolkit compiles for, and the first with tf32 and bf16. */
enum { OLDEST_ARCHITECTURE = CUDA_VERSION >= 13000 ? 75 : 50, AMPERE = 80 };

/* cuDNN 9.11 dropped everything before Turing. */
enum { TURING = 75, FIRST_CUDNN_FROM_TURING = 91100 };

/* The blocks of a cluster write to each other with st.async, which CUDA 12.0 lacks. */
enum { FIRST_NVRTC_FOR_CLUSTERS = 12010 };

/* Whether the driver might start if it were tried again later. */
static bool is_temporary(CUresult result)
{
    return result == CUDA_ERROR_OUT_OF_MEMORY || result == CUDA_ERROR_DEVICE_UNAVAILABLE ||
           result == CUDA_ERROR_SYSTEM_NOT_READY || result == CUDA_ERROR_MPS_SERVER_NOT_READY ||
           result == CUDA_ERROR_MPS_MAX_CLIENTS_REACHED ||
           result == CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED;
}

static bool count_devices(Arena *arena, Gpu *gpu, int *count, Error *error)
{
    Driver *cu = &gpu->cu;
    if (!driver_open(arena, cu, error))
        return false;
    CUresult started = cu->cuInit(0);
    gpu->is_busy = is_temporary(started);
    if (started == CUDA_ERROR_NO_DEVICE)
        return error_set(error, STATUS_SYSTEM,
                         "the NVIDIA driver sees no GPU; check nvidia-smi and "
                         "CUDA_VISIBLE_DEVICES");
    return driver_check(cu, started, "cuInit", error) &&
           DRIVER_TRY(cu, error, cuDeviceGetCount, count);
}

static int attribute(const Driver *cu, CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    cu->cuDeviceGetAttribute(&value, which, device);
    return value;
}

static bool describe_device(Arena *arena, const Driver *cu, int ordinal, CUdevice *device,
                            GpuInfo *info, Error *error)
{
    char name[256];
    size_t bytes = 0;
    if (!DRIVER_TRY(cu, error, cuDeviceGet, device, ordinal) ||
        !DRIVER_TRY(cu, error, cuDeviceGetName, name, sizeof name, *device) ||
        !DRIVER_TRY(cu, error, cuDeviceTotalMem, &bytes, *device))
        return false;
    *info = (GpuInfo){arena_string(arena, name),
                      10 * attribute(cu, *device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                          attribute(cu, *device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                      (int64_t)bytes};
    return true;
}

static bool check_age(const GpuInfo *info, Error *error)
{
    return info->architecture >= OLDEST_ARCHITECTURE ||
           error_set(error, STATUS_SYSTEM, "the %s is sm_%d, and this build needs sm_%d or later%s",
                     info->name, info->architecture, OLDEST_ARCHITECTURE,
                     info->architecture >= 50 ? "; build with CUDA 12, and cuDNN 9.10 or earlier"
                                              : "");
}

CudaInfo cuda_describe(Arena *arena, bool libraries)
{
    CudaInfo info = {0};
    Gpu gpu = {0};
    Error error;
    int count = 0;
    bool ok = count_devices(arena, &gpu, &count, &error);
    for (int i = 0; ok && i < count; i++) {
        GpuInfo device;
        ok = describe_device(arena, &gpu.cu, i, &gpu.device, &device, &error);
        if (ok)
            VEC_PUSH(arena, info.devices, device);
    }
    if (!ok || (info.devices.count && !check_age(&info.devices.items[0], &error)))
        info.problem = arena_string(arena, error.message);
    if (libraries) {
        if (!nvrtc_open(arena, &gpu.nvrtc, &error) && !info.problem)
            info.problem = arena_string(arena, error.message);
        cublas_open(arena, &gpu.cublas, &error);
        cudnn_open(arena, &gpu.cudnn, &error);
    }
    info.driver = gpu.cu.version;
    info.nvrtc = gpu.nvrtc.version;
    info.cublas = gpu.cublas.version;
    info.cudnn = gpu.cudnn.version;
    return info;
}

static bool choose_device(Gpu *gpu, int ordinal, Precision precision, Engine engine, Error *error)
{
    int count = 0;
    GpuInfo info;
    if (!count_devices(&gpu->arena, gpu, &count, error))
        return false;
    if (ordinal >= count)
        return error_set(error, STATUS_INPUT, "there is no cuda:%d; this process sees %d GPU%s",
                         ordinal, count, count == 1 ? "" : "s");
    gpu->ordinal = ordinal;
    if (!describe_device(&gpu->arena, &gpu->cu, ordinal, &gpu->device, &info, error))
        return false;
    if (!check_age(&info, error))
        return false;
    gpu->name = info.name;
    gpu->target = (Target){
        info.architecture >= AMPERE ? precision : PRECISION_FP32, engine, info.architecture,
        attribute(&gpu->cu, gpu->device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .shared_bytes = attribute(&gpu->cu, gpu->device,
                                  CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)};
    /* Clocks are in kHz, and memory moves its bus's bits twice a cycle. */
    double transfers =
        2e3 * attribute(&gpu->cu, gpu->device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    target_set_rates(
        &gpu->target, 1e3 * attribute(&gpu->cu, gpu->device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
        transfers * attribute(&gpu->cu, gpu->device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) /
            8);
    return true;
}

static bool start_context(Gpu *gpu, Error *error)
{
    bool ok = GPU_TRY(gpu, error, cuDevicePrimaryCtxRetain, &gpu->context, gpu->device) &&
              gpu_enter(gpu, error);
    for (int i = 0; ok && i < GPU_STREAMS; i++)
        ok = GPU_TRY(gpu, error, cuStreamCreate, &gpu->streams[i], CU_STREAM_NON_BLOCKING) &&
             GPU_TRY(gpu, error, cuEventCreate, &gpu->events[i], CU_EVENT_DEFAULT);
    return ok;
}

typedef struct {
    Arena arena;
    Nvrtc *nvrtc;
    Error error;
} NvrtcOpening;

static void open_nvrtc(void *context)
{
    NvrtcOpening *opening = context;
    nvrtc_open(&opening->arena, opening->nvrtc, &opening->error);
}

bool gpu_open(Gpu *gpu, int ordinal, Precision precision, Engine engine, Error *error)
{
    if (!choose_device(gpu, ordinal, precision, engine, error))
        return false;
    NvrtcOpening opening = {.nvrtc = &gpu->nvrtc};
    Background task = {0};
    background_start(&task, open_nvrtc, &opening);
    bool ok = start_context(gpu, error);
    gpu->is_busy = !ok;
    background_wait(&task);
    arena_adopt(&gpu->arena, &opening.arena);
    gpu->target.avoids_clusters = gpu->nvrtc.number < FIRST_NVRTC_FOR_CLUSTERS;
    if (ok && !gpu->nvrtc.version)
        *error = opening.error;
    return ok && gpu->nvrtc.version;
}

void gpu_close(Gpu *gpu)
{
    if (gpu->library_module)
        gpu->cu.cuModuleUnload(gpu->library_module);
    if (gpu->cudnn_handle)
        gpu->cudnn.cudnnDestroy(gpu->cudnn_handle);
    if (gpu->cublas_handle)
        gpu->cublas.cublasLtDestroy(gpu->cublas_handle);
    for (int i = 0; i < GPU_STREAMS; i++) {
        if (gpu->events[i])
            gpu->cu.cuEventDestroy(gpu->events[i]);
        if (gpu->streams[i])
            gpu->cu.cuStreamDestroy(gpu->streams[i]);
    }
    /* The context stays until the process ends: a second back end would only start it again. */
    arena_free(&gpu->arena);
}

bool gpu_enter(Gpu *gpu, Error *error)
{
    return GPU_TRY(gpu, error, cuCtxSetCurrent, gpu->context);
}

bool gpu_need_cublas(Gpu *gpu, Error *error)
{
    if (gpu->cublas_handle)
        return true;
    if (!cublas_open(&gpu->arena, &gpu->cublas, error))
        return false;
    cublasStatus_t status = gpu->cublas.cublasLtCreate(&gpu->cublas_handle);
    return status == CUBLAS_STATUS_SUCCESS ||
           error_set(error, STATUS_SYSTEM, "cuBLASLt cannot start: %s",
                     gpu->cublas.cublasLtGetStatusString(status));
}

bool gpu_need_cudnn(Gpu *gpu, Error *error)
{
    if (gpu->cudnn_handle)
        return true;
    if (!cudnn_open(&gpu->arena, &gpu->cudnn, error))
        return false;
    if (gpu->target.architecture < TURING && gpu->cudnn.number >= FIRST_CUDNN_FROM_TURING)
        return error_set(error, STATUS_SYSTEM,
                         "cuDNN %s does not run on the %s (sm_%d); install cuDNN 9.10 or earlier",
                         gpu->cudnn.version, gpu->name, gpu->target.architecture);
    cudnnStatus_t status = gpu->cudnn.cudnnCreate(&gpu->cudnn_handle);
    return status == CUDNN_STATUS_SUCCESS ||
           error_set(error, STATUS_SYSTEM, "cuDNN cannot start: %s",
                     gpu->cudnn.cudnnGetErrorString(status));
}

bool gpu_free_bytes(Gpu *gpu, int64_t *bytes, Error *error)
{
    size_t free = 0;
    size_t total = 0;
    if (!GPU_TRY(gpu, error, cuMemGetInfo, &free, &total))
        return false;
    /* Where the GPU shares the host's memory, as on Jetson and DGX Spark, the driver counts the
     * page cache as used, though the kernel would give it up. */
    bool is_integrated = attribute(&gpu->cu, gpu->device, CU_DEVICE_ATTRIBUTE_INTEGRATED);
    *bytes =
        is_integrated ? clamp64(memory_available(), (int64_t)free, (int64_t)total) : (int64_t)free;
    return true;
}

bool gpu_blame_toolkit(const Gpu *gpu, Error *error)
{
    int architecture = gpu->target.architecture;
    return error->status == STATUS_SYSTEM &&
           jit_nearest_architecture(&gpu->nvrtc, architecture) != architecture &&
           error_prefix(error,
                        "the %s (sm_%d) is newer than CUDA %s; install a newer toolkit and cuDNN, "
                        "and run make again",
                        gpu->name, architecture, gpu->nvrtc.version);
}

bool gpu_start_write(Gpu *gpu, CUdeviceptr to, const void *from, int64_t bytes, Error *error)
{
    return bytes == 0 ||
           GPU_TRY(gpu, error, cuMemcpyHtoDAsync, to, from, (size_t)bytes, gpu->streams[0]);
}

/* The driver does not promise to have taken the bytes when it returns, even of pageable memory. */
bool gpu_write(Gpu *gpu, CUdeviceptr to, const void *from, int64_t bytes, Error *error)
{
    return gpu_start_write(gpu, to, from, bytes, error) &&
           GPU_TRY(gpu, error, cuStreamSynchronize, gpu->streams[0]);
}

bool gpu_read(Gpu *gpu, void *to, CUdeviceptr from, int64_t bytes, Error *error)
{
    return (bytes == 0 ||
            GPU_TRY(gpu, error, cuMemcpyDtoHAsync, to, from, (size_t)bytes, gpu->streams[0])) &&
           GPU_TRY(gpu, error, cuStreamSynchronize, gpu->streams[0]);
}

bool gpu_begin_capture(Gpu *gpu, Error *error)
{
    return GPU_TRY(gpu, error, cuStreamBeginCapture, gpu->streams[0],
                   CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

bool gpu_end_capture(Gpu *gpu, bool ok, CUgraphExec *graph, Error *error)
{
    CUgraph recording = NULL;
    CUresult ended = gpu->cu.cuStreamEndCapture(gpu->streams[0], &recording);
    ok = ok && driver_check(&gpu->cu, ended, "cuStreamEndCapture", error) &&
         GPU_TRY(gpu, error, cuGraphInstantiateWithFlags, graph, recording, gpu->graph_flags);
    if (recording)
        gpu->cu.cuGraphDestroy(recording);
    return ok;
}

void *device_pointer(CUdeviceptr address)
{
    void *pointer = NULL;
    memcpy(&pointer, &address, sizeof pointer);
    return pointer;
}
