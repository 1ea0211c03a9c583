#include "library/own.h"

#include "base/numbers.h"
#include "kernels/problem.h"

enum { BLOCKS_PER_PROCESSOR = 32 };

bool own_kernels_build(Arena *arena, const Gpu *gpu, JitModule *module, Error *error)
{
    *module = (JitModule){0};
    VEC_PUSH(arena, module->sources, "#include \"kernels/library.cuh\"\n");
    return jit_build(arena, &gpu->nvrtc, gpu->target.architecture, module, 1, error);
}

static bool load_module(Gpu *gpu, Error *error)
{
    JitModule module;
    return own_kernels_build(&gpu->arena, gpu, &module, error) &&
           jit_load(&gpu->cu, &module, &gpu->library_module, error);
}

bool own_kernel_find(Gpu *gpu, const char *name, CUfunction *function, Error *error)
{
    return (gpu->library_module || load_module(gpu, error)) &&
           GPU_TRY(gpu, error, cuModuleGetFunction, function, gpu->library_module, name);
}

bool own_kernel_launch(Gpu *gpu, CUfunction function, int64_t threads, void **arguments,
                       CUstream stream, Error *error)
{
    int64_t blocks =
        min64(ceil_div(threads, LIBRARY_THREADS), gpu->target.processors * BLOCKS_PER_PROCESSOR);
    CUlaunchConfig config = {(unsigned)blocks, 1, 1, LIBRARY_THREADS, 1, 1, .hStream = stream};
    return GPU_TRY(gpu, error, cuLaunchKernelEx, &config, function, arguments, NULL);
}
