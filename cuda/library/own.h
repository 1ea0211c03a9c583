/* Launching the kernels of cuda/kernels/library.cuh. Their module is built and loaded on first
 * need. A run that finds every library kernel's verdict in the cache does without it. */
#pragma once

#include "runtime/gpu.h"
#include "runtime/jit.h"

/* Only compiles them, into the cache too. It may run on any thread. */
bool own_kernels_build(Arena *arena, const Gpu *gpu, JitModule *module, Error *error);
bool own_kernel_find(Gpu *gpu, const char *name, CUfunction *function, Error *error);
/* Starts that many threads, or enough to fill the GPU if that is fewer. */
bool own_kernel_launch(Gpu *gpu, CUfunction function, int64_t threads, void **arguments,
                       CUstream stream, Error *error);
