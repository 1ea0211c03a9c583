/* One GPU with its context, streams and libraries. */
#pragma once

#include "compile/target.h"
#include "runtime/libraries.h"

/* The launches of one wave take the first few streams, and a trailing launch takes the last. */
enum { WAVE_STREAMS = 3, TRAILING_STREAM = WAVE_STREAMS, GPU_STREAMS };

typedef struct {
    Arena arena;
    Driver cu;
    Nvrtc nvrtc;
    Cublas cublas;
    Cudnn cudnn;

    int ordinal;
    CUdevice device;
    CUcontext context;
    CUstream streams[GPU_STREAMS]; /* the first is the main one */
    CUevent events[GPU_STREAMS];
    unsigned graph_flags; /* for instantiating captures */
    cublasLtHandle_t cublas_handle;
    cudnnHandle_t cudnn_handle;
    CUmodule library_module; /* see library/own.h */

    const char *name;
    Target target;
    bool is_busy; /* gpu_open failed for now only, as when another process holds the memory */
} Gpu;

/* `gpu` starts as {0}, and is to be closed even if this fails. */
bool gpu_open(Gpu *gpu, int ordinal, Precision precision, Engine engine, Error *error);
void gpu_close(Gpu *gpu);
/* Makes the context the calling thread's. */
bool gpu_enter(Gpu *gpu, Error *error);
/* Open the library and make its handle, if that is not done yet. */
bool gpu_need_cublas(Gpu *gpu, Error *error);
bool gpu_need_cudnn(Gpu *gpu, Error *error);

bool gpu_free_bytes(Gpu *gpu, int64_t *bytes, Error *error);
/* If the card is newer than the toolkit, says so before the error, with the remedy. Returns
 * false. */
bool gpu_blame_toolkit(const Gpu *gpu, Error *error);

/* On the main stream. Both return when the host's memory is free again. */
bool gpu_write(Gpu *gpu, CUdeviceptr to, const void *from, int64_t bytes, Error *error);
bool gpu_read(Gpu *gpu, void *to, CUdeviceptr from, int64_t bytes, Error *error);
/* Does not wait, so `from` must stay as it is until the main stream has done the copy. */
bool gpu_start_write(Gpu *gpu, CUdeviceptr to, const void *from, int64_t bytes, Error *error);

/* Between these two, work on the main stream is recorded and not run. A capture that began must be
 * ended; with `ok` false that only discards it, and leaves `error` as it is. */
bool gpu_begin_capture(Gpu *gpu, Error *error);
bool gpu_end_capture(Gpu *gpu, bool ok, CUgraphExec *graph, Error *error);

/* The libraries take device addresses as pointers. */
void *device_pointer(CUdeviceptr address);

#define GPU_TRY(gpu, error, function, ...)                                                         \
    driver_check(&(gpu)->cu, (gpu)->cu.function(__VA_ARGS__), #function, error)
