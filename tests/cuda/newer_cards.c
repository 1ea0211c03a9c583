/* A card that the toolkit does not know runs from PTX. */
#include "library/own.h"
#include "runtime/jit.h"
#include "support/backends.h"

#include <string.h>

/* A kernel in two pieces, as a long one is. The second would take more registers than it may. */
static JitModule two_pieces(Arena *arena)
{
    JitModule module = {.registers = 64};
    VEC_PUSH(arena, module.sources,
             "extern \"C\" __device__ void rest(int *out);\n"
             "extern \"C\" __global__ void __launch_bounds__(1024) first(int *out)\n"
             "{ out[threadIdx.x] = threadIdx.x; rest(out); }\n");
    VEC_PUSH(arena, module.sources,
             "extern \"C\" __device__ void rest(int *out)\n"
             "{\n"
             "    volatile int *own = out + threadIdx.x;\n"
             "    int held[100];\n"
             "#pragma unroll\n"
             "    for (int i = 0; i < 100; i++) held[i] = *own;\n"
             "#pragma unroll\n"
             "    for (int i = 0; i < 100; i++) *own = *own + held[99 - i];\n"
             "}\n");
    return module;
}

static JitModule library_kernels(Arena *arena)
{
    JitModule module = {0};
    VEC_PUSH(arena, module.sources, "#include \"kernels/library.cuh\"\n");
    return module;
}

TEST(an_unknown_architecture_gets_ptx_for_the_nearest)
{
    Nvrtc nvrtc = {0};
    Error error;
    if (!nvrtc_open(arena, &nvrtc, &error))
        test_skip("%s", error.message);
    CHECK_INT(jit_nearest_architecture(&nvrtc, 86), 86);
    CHECK_INT(jit_nearest_architecture(&nvrtc, 99), 90);
    for (int from_cache = 0; from_cache < 2; from_cache++) {
        JitModule modules[] = {two_pieces(arena), library_kernels(arena)};
        CHECK_OK(jit_build(arena, &nvrtc, 99, modules, 2, &error), error);
        CHECK(modules[0].is_ptx && modules[1].is_ptx);
        const char *first = (const char *)modules[0].image.data;
        CHECK_CONTAINS(first, ".target sm_90");
        CHECK_CONTAINS(first + strlen(first) + 1, ".func rest");
        CHECK_CONTAINS((const char *)modules[1].image.data, ".entry probe_compare");
    }
}

TEST(the_driver_links_and_runs_ptx_gpu)
{
    Gpu gpu = {0};
    Error error;
    if (!gpu_open(&gpu, 0, PRECISION_FP32, ENGINE_AUTO, &error))
        test_lacks_gpu(&error);
    gpu.nvrtc.architecture_count = 1; /* a toolkit that knows only its oldest */
    JitModule modules[] = {two_pieces(arena), library_kernels(arena)};
    CUmodule loaded = NULL;
    CUfunction function = NULL;
    CUdeviceptr memory = 0;
    int found[1024];
    CUlaunchConfig config = {1, 1, 1, 1024, 1, 1, .hStream = gpu.streams[0]};
    CHECK_OK(
        jit_build(arena, &gpu.nvrtc, gpu.target.architecture + 1, modules, 2, &error) &&
            jit_load(&gpu.cu, &modules[1], &gpu.library_module, &error) &&
            own_kernel_find(&gpu, "probe_fill", &function, &error) &&
            jit_load(&gpu.cu, &modules[0], &loaded, &error) &&
            GPU_TRY(&gpu, &error, cuModuleGetFunction, &function, loaded, "first") &&
            GPU_TRY(&gpu, &error, cuMemAlloc, &memory, sizeof found) &&
            GPU_TRY(&gpu, &error, cuLaunchKernelEx, &config, function, (void *[]){&memory}, NULL) &&
            gpu_read(&gpu, found, memory, sizeof found, &error),
        error);
    for (int i = 0; i < 1024; i++)
        CHECK_INT(found[i], 101 * i);
    gpu.cu.cuMemFree(memory);
    gpu.cu.cuModuleUnload(loaded);
    gpu_close(&gpu);
}
