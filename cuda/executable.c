#include "executable.h"

#include "base/numbers.h"
#include "compile/gpu/launch.h"

/* An older driver's graphs have no edges that let kernels overlap. */
enum { FIRST_OVERLAPPING_DRIVER = 12030 };
/* See is_bound_by_launches. */
enum { MOST_OVERLAPPED_LAUNCHES = 8, MOST_OVERLAPPED_BYTES = 32 << 20 };

static void compile_kernels(void *context)
{
    Executable *e = context;
    Compilation *c = &e->compilation;
    c->code = emit_plan(&c->arena, e->plan, e->number, e->map);
    c->ok = jit_build(&c->arena, &e->gpu->nvrtc, e->plan->target.architecture,
                      c->code.modules.items, c->code.modules.count, &c->error);
}

void executable_start_compiling(Executable *e)
{
    background_start(&e->compilation.task, compile_kernels, e);
}

static const Step *library_step(const Executable *e, int launch)
{
    return &e->plan->steps.items[e->plan->launches.items[launch].steps.items[0]];
}

/* Puts the layer, the shapes and the precision before a library's own message. */
static bool blame(Executable *e, const Step *step, Error *error)
{
    Arena *arena = &e->gpu->arena;
    ProductShapes shapes = step->product.shapes;
    return error_prefix(error, "%s: %s of %d by %s with %s in %s", step->label,
                        contraction_name(step->product.op, step->product.gives),
                        e->plan->batch_size, shape_text(arena, shapes.x),
                        shape_text(arena, shapes.w), precision_name(e->plan->target.precision));
}

static bool plan_library(Executable *e, int launch, LibraryCalls *calls, int64_t *workspace_bytes,
                         Error *error)
{
    BoundLaunch *bound = &e->launches[launch];
    const Step *step = library_step(e, launch);
    if (!library_product(calls, e->plan, &step->product, &bound->product, error))
        return blame(e, step, error);
    workspace_bytes[bound->stream] =
        max64(workspace_bytes[bound->stream], bound->product.call->kernel.workspace_bytes);
    return true;
}

bool executable_plan_libraries(Executable *e, LibraryCalls *calls, int64_t *workspace_bytes,
                               Error *error)
{
    const Launch *launches = e->plan->launches.items;
    e->launches = ARENA_ARRAY(&e->gpu->arena, BoundLaunch, e->plan->launches.count);
    for (int i = 0, in_wave = 0; i < e->plan->launches.count; i++) {
        if (i > 0 && launches[i].wave != launches[i - 1].wave)
            in_wave = 0;
        bool is_library = launches[i].kind == LAUNCH_LIBRARY;
        if (is_library && library_calls_are_serial(e->gpu))
            e->launches[i].stream = 0;
        else
            e->launches[i].stream =
                launches[i].trails_until ? TRAILING_STREAM : in_wave++ % WAVE_STREAMS;
        if (is_library && !plan_library(e, i, calls, workspace_bytes, error))
            return false;
    }
    return true;
}

CUdeviceptr executable_address(const Executable *e, int buffer)
{
    return e->memory +
           (CUdeviceptr)memory_map_offset(e->map, e->number, &e->plan->buffers.items[buffer]);
}

static bool run_library(Executable *e, int launch, CUstream stream, Error *error)
{
    const LibraryProduct *product = &e->launches[launch].product;
    Operands operands = {
        {executable_address(e, product->in[0]), executable_address(e, product->in[1])},
        executable_address(e, product->out),
        e->workspaces[e->launches[launch].stream],
        library_step(e, launch)->product.library_epilogue ? executable_address(e, product->bias)
                                                          : 0};
    return product->call->ops->run(product->call, &operands, stream, error) ||
           blame(e, library_step(e, launch), error);
}

/* Whether the plan is so short, or its tensors so small, that overlapping its launches gains more
 * than a larger L1 cache would. */
static bool is_bound_by_launches(const Plan *plan)
{
    return plan->launches.count <= MOST_OVERLAPPED_LAUNCHES ||
           (plan->strategy.tiled && plan->scratch_bytes <= MOST_OVERLAPPED_BYTES);
}

static bool load_kernel(Executable *e, int launch, Error *error)
{
    Gpu *gpu = e->gpu;
    CUfunction *function = &e->launches[launch].function;
    const LaunchCode *code = &e->compilation.code.launches[launch];
    return GPU_TRY(gpu, error, cuModuleGetFunction, function, e->modules.items[code->module],
                   arena_format(&gpu->arena, "launch_%d", code->name)) &&
           GPU_TRY(gpu, error, cuFuncSetAttribute, *function,
                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                   e->plan->launches.items[launch].shared_bytes) &&
           /* Kernels overlap only if they agree on how much of the L1 is shared memory. */
           (!is_bound_by_launches(e->plan) ||
            GPU_TRY(gpu, error, cuFuncSetAttribute, *function,
                    CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                    CU_SHAREDMEM_CARVEOUT_MAX_SHARED));
}

static bool load_modules(Executable *e, Error *error)
{
    Compilation *c = &e->compilation;
    background_wait(&c->task);
    if (!c->ok) {
        *error = c->error;
        return false;
    }
    VEC_EACH (compiled, c->code.modules) {
        CUmodule module = NULL;
        if (!jit_load(&e->gpu->cu, compiled, &module, error))
            return false;
        VEC_PUSH(&c->arena, e->modules, module);
    }
    return true;
}

bool executable_load(Executable *e, Error *error)
{
    Gpu *gpu = e->gpu;
    bool ok =
        load_modules(e, error) && GPU_TRY(gpu, error, cuModuleGetFunction, &e->describe_frames,
                                          e->modules.items[0], "describe_frames");
    /* A library loads its kernel and may allocate at the first call, which must not be in a
     * capture. Products write only scratch memory, so the call does no harm. */
    for (int i = 0; ok && i < e->plan->launches.count; i++)
        ok = e->plan->launches.items[i].kind == LAUNCH_LIBRARY
                 ? run_library(e, i, gpu->streams[0], error)
                 : load_kernel(e, i, error);
    return ok;
}

static bool launch_kernel(Executable *e, CUfunction function, CUlaunchConfig config, int number,
                          int64_t *offsets, Error *error)
{
    config.gridDimY = (unsigned)max64(e->replicas, 1);
    config.gridDimZ = (unsigned)max64(config.gridDimZ, 1);
    config.blockDimY = config.blockDimZ = 1;
    void *arguments[] = {&e->memory, &number, offsets};
    return GPU_TRY(e->gpu, error, cuLaunchKernelEx, &config, function, arguments, NULL);
}

/* Whatever this takes from the plan must also be in the key of a group (shared/group.c). */
bool executable_launch(Executable *e, int launch, CUstream stream, int frame, bool overlap,
                       Error *error)
{
    const Launch *planned = &e->plan->launches.items[launch];
    if (planned->kind == LAUNCH_LIBRARY)
        return run_library(e, launch, stream, error);
    CUlaunchConfig config = {
        .gridDimX =
            (unsigned)(planned->persistent_blocks ? planned->persistent_blocks : planned->blocks),
        .gridDimZ = (unsigned)planned->twins,
        .blockDimX = (unsigned)planned->threads,
        .sharedMemBytes = (unsigned)planned->shared_bytes,
        .hStream = stream};
    /* With more blocks than multiprocessors, there is no point in keeping them apart. */
    if (planned->blocks * (int64_t)e->replicas > e->plan->target.processors)
        config.sharedMemBytes -= (unsigned)planned->idle_shared_bytes;
    CUlaunchAttribute attributes[3];
    config.attrs = attributes;
    if (overlap && target_overlaps_launches(&e->plan->target) &&
        e->gpu->cu.number >= FIRST_OVERLAPPING_DRIVER)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    /* The driver then starts all of its blocks together or none, even on a GPU that is shared. */
    if (planned->cooperates)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    if (planned->cluster)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                .value.clusterDim = {(unsigned)planned->cluster, 1, 1}};
    return launch_kernel(e, e->launches[launch].function, config, frame,
                         e->compilation.code.launches[launch].offsets.items, error);
}

bool executable_describe_frames(Executable *e, int batches, Error *error)
{
    CUlaunchConfig config = {.gridDimX =
                                 (unsigned)(batches * ceil_div(e->plan->batch_size, GRID_THREADS)),
                             .blockDimX = GRID_THREADS,
                             .hStream = e->gpu->streams[0]};
    return launch_kernel(e, e->describe_frames, config, batches, NULL, error);
}

void executable_free(Executable *e)
{
    for (int size = 0; size < GRAPH_SIZES; size++)
        if (e->graphs[size])
            e->gpu->cu.cuGraphExecDestroy(e->graphs[size]);
    background_wait(&e->compilation.task);
    VEC_EACH (module, e->modules)
        e->gpu->cu.cuModuleUnload(*module);
    arena_free(&e->compilation.arena);
}
