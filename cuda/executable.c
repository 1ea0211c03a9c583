#include "executable.h"

#include "base/numbers.h"
#include "compile/resident.h"
#include "emit.h"
#include "jit.h"
#include "kernels/run_state.h"

/* Batches in each graph. Any number is a sum of a few of these, and each is captured on first need.
 */
static const int graph_sizes[GRAPH_SIZES] = {MAX_FRAMES, FEW_FRAMES, 1};

enum { FIRST_OVERLAPPING_ARCHITECTURE = 90, MOST_OVERLAPPED_LAUNCHES = 8 };

static void compile_kernels(void *context)
{
    Executable *e = context;
    const char *source = emit_program(&e->jit.arena, e->plan, e->number, e->map);
    e->jit.ok = jit_compile(&e->jit.arena, &e->gpu->nvrtc, source, e->plan->target.architecture,
                            &e->jit.cubin, &e->jit.error);
}

void executable_start_compiling(Executable *e)
{
    background_start(&e->jit.task, compile_kernels, e);
}

static const Step *library_step(const Executable *e, int launch)
{
    return &e->plan->steps.items[e->plan->launches.items[launch].steps.items[0]];
}

/* Puts the layer, the shapes and the precision before a library's own message. */
static bool blame(Executable *e, const Step *step, Error *error)
{
    Arena *arena = &e->gpu->arena;
    ProductShapes shapes = product_buffer_shapes(e->plan, &step->product);
    return error_prefix(error, "%s: %s of %d by %s with %s in %s", step->label,
                        op_name(step->product.op), e->plan->batch_size, shape_text(arena, shapes.x),
                        shape_text(arena, shapes.w), precision_name(e->plan->target.precision));
}

static bool plan_library(Executable *e, int launch, Tuner *tuner, int64_t *workspace_bytes,
                         Error *error)
{
    Gpu *gpu = e->gpu;
    BoundLaunch *bound = &e->launches[launch];
    const Step *step = library_step(e, launch);
    bool ok = false;
    if (!op_is_conv(step->product.op)) {
        ok = matmul_plan(gpu, e->plan, &step->product, &bound->matmul, error);
    } else if (gpu_need_cudnn(gpu, error)) {
        bound->conv = (Conv){&gpu->cudnn, &gpu->arena, .handle = gpu->cudnn_handle};
        ok = conv_describe(&bound->conv, e->plan, &step->product, error) &&
             tune_conv(tuner, &bound->conv, e->plan, &step->product, error);
    }
    int64_t bytes =
        max64(bound->conv.engine.workspace_bytes, (int64_t)bound->matmul.choice.workspaceSize);
    workspace_bytes[bound->stream] = max64(workspace_bytes[bound->stream], bytes);
    return ok || blame(e, step, error);
}

bool executable_plan_libraries(Executable *e, Tuner *tuner, int64_t *workspace_bytes, Error *error)
{
    const Launch *launches = e->plan->launches.items;
    e->launches = ARENA_ARRAY(&e->gpu->arena, BoundLaunch, e->plan->launches.count);
    for (int i = 0, in_wave = 0; i < e->plan->launches.count; i++) {
        if (i > 0 && launches[i].wave != launches[i - 1].wave)
            in_wave = 0;
        e->launches[i].stream =
            launches[i].trails_until ? TRAILING_STREAM : in_wave++ % WAVE_STREAMS;
        if (launches[i].kind == LAUNCH_LIBRARY &&
            !plan_library(e, i, tuner, workspace_bytes, error))
            return false;
    }
    return true;
}

static CUdeviceptr address_of(const Executable *e, int buffer)
{
    return e->memory +
           (CUdeviceptr)memory_map_offset(e->map, e->number, &e->plan->buffers.items[buffer]);
}

static bool run_library(Executable *e, int launch, CUstream stream, Error *error)
{
    BoundLaunch *bound = &e->launches[launch];
    const Step *step = library_step(e, launch);
    const Product *product = &step->product;
    Operands operands = {{address_of(e, product->in[0]), address_of(e, product->in[1])},
                         address_of(e, product->out),
                         e->workspaces[bound->stream]};
    bool ok = op_is_conv(product->op)
                  ? conv_run(&bound->conv, &bound->conv.engine, &operands, stream, error)
                  : matmul_run(e->gpu, &bound->matmul, &operands, stream, error);
    return ok || blame(e, step, error);
}

static bool load_kernel(Executable *e, int launch, Error *error)
{
    Gpu *gpu = e->gpu;
    CUfunction *function = &e->launches[launch].function;
    return GPU_TRY(gpu, error, cuModuleGetFunction, function, e->module,
                   arena_format(&gpu->arena, "launch_%d", launch)) &&
           GPU_TRY(gpu, error, cuFuncSetAttribute, *function,
                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                   e->plan->launches.items[launch].shared_bytes) &&
           /* Kernels can overlap only if they split shared memory and cache alike. */
           (e->plan->launches.count > MOST_OVERLAPPED_LAUNCHES ||
            GPU_TRY(gpu, error, cuFuncSetAttribute, *function,
                    CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                    CU_SHAREDMEM_CARVEOUT_MAX_SHARED));
}

bool executable_load(Executable *e, Error *error)
{
    Gpu *gpu = e->gpu;
    background_wait(&e->jit.task);
    if (!e->jit.ok)
        *error = e->jit.error;
    bool ok =
        e->jit.ok && GPU_TRY(gpu, error, cuModuleLoadData, &e->module, e->jit.cubin.data) &&
        GPU_TRY(gpu, error, cuModuleGetFunction, &e->describe_frames, e->module, "describe_frames");
    /* A library loads its kernel and may allocate at the first call, which must not be in a
     * capture. Products write only scratch memory, so the call does no harm. */
    for (int i = 0; ok && i < e->plan->launches.count; i++)
        ok = e->plan->launches.items[i].kind == LAUNCH_LIBRARY
                 ? run_library(e, i, gpu->streams[0], error)
                 : load_kernel(e, i, error);
    return ok;
}

/* With `overlap`, the kernel may start its preamble before the one before it has finished. */
static bool launch_kernel(Executable *e, CUfunction function, CUlaunchConfig config, int number,
                          bool overlap, Error *error)
{
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    config.gridDimY = config.gridDimZ = config.blockDimY = config.blockDimZ = 1;
    config.attrs = &early;
    config.numAttrs = overlap && e->plan->target.architecture >= FIRST_OVERLAPPING_ARCHITECTURE;
    void *arguments[] = {&e->memory, &number};
    return GPU_TRY(e->gpu, error, cuLaunchKernelEx, &config, function, arguments, NULL);
}

static bool enqueue_launch(Executable *e, int index, CUstream stream, int frame, bool overlap,
                           Error *error)
{
    const Launch *launch = &e->plan->launches.items[index];
    if (launch->kind == LAUNCH_LIBRARY)
        return run_library(e, index, stream, error);
    CUlaunchConfig config = {.gridDimX = (unsigned)launch->blocks,
                             .blockDimX =
                                 launch->kind == LAUNCH_GRID ? GRID_THREADS : RESIDENT_THREADS,
                             .sharedMemBytes = (unsigned)launch->shared_bytes,
                             .hStream = stream};
    return launch_kernel(e, e->launches[index].function, config, frame, overlap, error);
}

bool executable_enqueue_launch(Executable *e, int launch, Error *error)
{
    return enqueue_launch(e, launch, e->gpu->streams[0], 0, false, error);
}

/* Makes stream `to` wait for all that is on stream `from`. */
static bool follow(Gpu *gpu, int to, int from, Error *error)
{
    return GPU_TRY(gpu, error, cuEventRecord, gpu->events[from], gpu->streams[from]) &&
           GPU_TRY(gpu, error, cuStreamWaitEvent, gpu->streams[to], gpu->events[from], 0);
}

/* What a capture has left on the streams. */
typedef struct {
    int frame;
    bool after_one;   /* the main stream ends in a single launch, which a kernel may overlap */
    int trails_until; /* of the launch on the trailing stream, or 0 */
} Capture;

/* Joins the launch that trails if the next wave needs that, and starts this wave's if it has one.
 */
static bool enqueue_trailing(Executable *e, int first, int stop, Capture *capture, Error *error)
{
    const Launch *launches = e->plan->launches.items;
    bool ok = true;
    if (capture->trails_until && launches[stop].wave >= capture->trails_until) {
        ok = follow(e->gpu, 0, TRAILING_STREAM, error);
        *capture = (Capture){.frame = capture->frame};
    }
    for (int i = first; ok && i < stop; i++) {
        if (!launches[i].trails_until)
            continue;
        ok = follow(e->gpu, TRAILING_STREAM, 0, error) &&
             run_library(e, i, e->gpu->streams[TRAILING_STREAM], error);
        capture->trails_until = launches[i].trails_until;
        /* The waves that it was to run beside may have no launches. */
        if (ok && launches[stop].wave >= capture->trails_until)
            return enqueue_trailing(e, stop, stop, capture, error);
    }
    return ok;
}

static bool enqueue_wave(Executable *e, int first, int stop, Capture *capture, Error *error)
{
    int streams = 0;
    for (int i = first; i < stop; i++)
        streams += streams < WAVE_STREAMS && e->launches[i].stream != TRAILING_STREAM;
    bool ok = true;
    for (int stream = 1; ok && stream < streams; stream++)
        ok = follow(e->gpu, stream, 0, error);
    for (int i = first; ok && i < stop; i++)
        ok = e->launches[i].stream == TRAILING_STREAM ||
             enqueue_launch(e, i, e->gpu->streams[e->launches[i].stream], capture->frame,
                            capture->after_one && streams == 1, error);
    for (int stream = 1; ok && stream < streams; stream++)
        ok = follow(e->gpu, 0, stream, error);
    capture->after_one = streams == 1;
    return ok &&
           (stop == e->plan->launches.count || enqueue_trailing(e, first, stop, capture, error));
}

static bool enqueue_bucket(Executable *e, const Bucket *bucket, Error *error)
{
    if (!e->ranks)
        BUG("a plan with all-reduces is run before its back end is connected");
    Arena scratch = {0};
    RankSum *sums = ARENA_ARRAY(&scratch, RankSum, bucket->steps.count);
    for (int i = 0; i < bucket->steps.count; i++) {
        const Product *product = &e->plan->steps.items[bucket->steps.items[i]].product;
        sums[i] = (RankSum){address_of(e, product->in[0]), address_of(e, product->out),
                            shape_count(e->plan->buffers.items[product->out].shape)};
    }
    bool ok = gpu_ranks_sum(e->ranks, sums, bucket->steps.count, error);
    arena_free(&scratch);
    return ok;
}

/* Before the wave that starts with launch `first`: sends the buckets that the launches so far have
 * filled, and waits for those that are now needed. */
static bool enqueue_buckets(Executable *e, int first, bool *after_one, Error *error)
{
    int wave = e->plan->launches.items[first].wave;
    int before = first > 0 ? e->plan->launches.items[first - 1].wave : -1;
    bool waits = false;
    VEC_EACH (bucket, e->plan->buckets) {
        if (before < bucket->wave && bucket->wave <= wave && !enqueue_bucket(e, bucket, error))
            return false;
        waits |= before < bucket->needed && bucket->needed <= wave;
    }
    *after_one &= !waits;
    return !waits || gpu_ranks_join(e->ranks, error);
}

/* NCCL makes its connections at a collective's first run, which is best not in a capture. Buckets
 * write only scratch memory. */
bool executable_connect(Executable *e, GpuRanks *ranks, Error *error)
{
    e->ranks = ranks;
    VEC_EACH (bucket, e->plan->buckets)
        if (!enqueue_bucket(e, bucket, error) || !gpu_ranks_join(ranks, error))
            return false;
    return true;
}

static bool capture(Executable *e, int batches, CUgraphExec *graph, Error *error)
{
    if (!gpu_begin_capture(e->gpu, error))
        return false;
    CUlaunchConfig config = {
        .gridDimX = 1, .blockDimX = (unsigned)batches, .hStream = e->gpu->streams[0]};
    bool ok = launch_kernel(e, e->describe_frames, config, batches, false, error);
    const Launch *launches = e->plan->launches.items;
    for (Capture state = {0}; ok && state.frame < batches; state.frame++) {
        for (int first = 0, stop = 0; ok && first < e->plan->launches.count; first = stop) {
            while (stop < e->plan->launches.count && launches[stop].wave == launches[first].wave)
                stop++;
            ok = enqueue_buckets(e, first, &state.after_one, error) &&
                 enqueue_wave(e, first, stop, &state, error);
        }
    }
    return gpu_end_capture(e->gpu, ok, graph, error);
}

bool executable_enqueue(Executable *e, int64_t batches, Error *error)
{
    for (int size = 0; size < GRAPH_SIZES; size++)
        for (; batches >= graph_sizes[size]; batches -= graph_sizes[size])
            if ((!e->graphs[size] && !capture(e, graph_sizes[size], &e->graphs[size], error)) ||
                !GPU_TRY(e->gpu, error, cuGraphLaunch, e->graphs[size], e->gpu->streams[0]))
                return false;
    return true;
}

void executable_free(Executable *e)
{
    background_wait(&e->jit.task);
    arena_free(&e->jit.arena);
    for (int size = 0; size < GRAPH_SIZES; size++)
        if (e->graphs[size])
            e->gpu->cu.cuGraphExecDestroy(e->graphs[size]);
    for (int i = 0; e->launches && i < e->plan->launches.count; i++) {
        matmul_free(e->gpu, &e->launches[i].matmul);
        conv_free(&e->launches[i].conv);
    }
    if (e->module)
        e->gpu->cu.cuModuleUnload(e->module);
}
