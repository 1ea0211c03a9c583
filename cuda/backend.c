#include "backend/backend.h"

#include "base/numbers.h"
#include "budget.h"
#include "compile/gpu/launch.h"
#include "kernels/run_state.h"
#include "profile.h"
#include "replay.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* Left free for what the driver and the libraries allocate by themselves: graphs, and kernels. */
enum { RESERVED_BYTES = 128 << 20, SPARE_BYTES = 512 << 20 };

typedef struct {
    Backend base;
    Gpu gpu;
    Job job;
    World *world;
    LibraryCalls calls;
    Executable *executables;
    int executable_count;
    MemoryMap map;
    CUdeviceptr memory;
    Feed feed;
    char *exchange; /* the host's copy of the memory from RunState.progress to the meters' end */
} CudaBackend;

static CUdeviceptr at(const CudaBackend *b, int64_t offset)
{
    return b->memory + (CUdeviceptr)offset;
}

/* Whether the map so far leaves enough for the data, and how much it leaves. */
static bool check_room(CudaBackend *b, int64_t *room, Error *error)
{
    int64_t free = 0;
    if (!gpu_free_bytes(&b->gpu, &free, error))
        return false;
    int64_t usable = free - RESERVED_BYTES;
    *room = usable - b->map.end;
    return budget_check(&b->feed, b->map.end, usable, error);
}

static bool compile_plans(CudaBackend *b, Error *error)
{
    Arena *arena = &b->gpu.arena;
    int count = b->job.routine_count;
    Plan *plans = ARENA_ARRAY(arena, Plan, count);
    int *launches = ARENA_ARRAY(arena, int, count);
    for (int i = 0; i < count; i++) {
        const Routine *routine = &b->job.routines[i];
        if (!plan_compile(arena, routine->graph, b->base.target, routine->batch_size, &plans[i],
                          error))
            return false;
        launches[i] = plans[i].launches.count;
    }
    b->base.plans = plans;
    b->base.launches = launches;
    b->map = memory_map(arena, plans, count, b->feed.column_count);
    /* A job that is far too large need not wait for its kernels to be told so. */
    int64_t room = 0;
    if (!check_room(b, &room, error))
        return false;

    b->executables = ARENA_ARRAY(arena, Executable, count);
    b->executable_count = count;
    for (int i = 0; i < count; i++) {
        b->executables[i] = (Executable){&b->gpu, &plans[i], i, .map = &b->map};
        executable_start_compiling(&b->executables[i]);
    }
    return true;
}

static bool allocate(CudaBackend *b, const int64_t *workspace_bytes, Error *error)
{
    Gpu *gpu = &b->gpu;
    int64_t workspaces[GPU_STREAMS];
    for (int i = 0; i < GPU_STREAMS; i++)
        workspaces[i] = memory_map_add(&b->map, workspace_bytes[i]);
    int64_t room = 0;
    if (!check_room(b, &room, error))
        return false;
    /* Data that would take nearly all of the rest streams, since the libraries have yet to load
     * their kernels, and graphs to be made. */
    int rows = budget_rows(&b->job);
    int64_t budget = max64(room - SPARE_BYTES, feed_least_bytes(&b->feed, rows));
    feed_lay_out(&b->feed, rows, b->job.data_limit ? min64(budget, b->job.data_limit) : budget);
    int64_t data = memory_map_add(&b->map, b->feed.bytes);
    if (!GPU_TRY(gpu, error, cuMemAlloc, &b->memory, (size_t)b->map.end))
        return false;
    for (int i = 0; i < b->executable_count; i++) {
        b->executables[i].memory = b->memory;
        for (int stream = 0; stream < GPU_STREAMS; stream++)
            b->executables[i].workspaces[stream] = at(b, workspaces[stream]);
    }
    b->base.memory_bytes = b->map.end;
    b->base.data_bytes = b->feed.bytes;
    b->base.streams = b->feed.slot_rows > 0 && !b->feed.has_windows;
    return feed_open(&b->feed, at(b, data), error);
}

/* Scratch memory starts as NaN, so that a read of anything unwritten cannot go unnoticed. */
static bool fill_memory(CudaBackend *b, Error *error)
{
    Gpu *gpu = &b->gpu;
    int64_t scratch_end = (int64_t)(b->executables[0].workspaces[0] - b->memory);
    bool ok = GPU_TRY(gpu, error, cuMemsetD8Async, b->memory, 0, (size_t)b->map.scratch,
                      gpu->streams[0]) &&
              GPU_TRY(gpu, error, cuMemsetD8Async, at(b, b->map.scratch), 0xff,
                      (size_t)(scratch_end - b->map.scratch), gpu->streams[0]);
    for (int i = 0; ok && i < b->job.routine_count; i++)
        ok = gpu_write(gpu, at(b, b->map.literals[i]), b->base.plans[i].literals.items,
                       b->base.plans[i].literals.count * (int64_t)sizeof(float), error);
    return ok;
}

static const char *fingerprint(CudaBackend *b)
{
    const Gpu *gpu = &b->gpu;
    Text text = {.arena = &b->gpu.arena};
    text_printf(&text, "%s, %d multiprocessors, %s, %s engine, NVRTC %s", gpu->name,
                gpu->target.processors, precision_name(gpu->target.precision),
                engine_name(b->base.plans[0].engine), gpu->nvrtc.version);
    if (gpu->cublas.version)
        text_printf(&text, ", cuBLASLt %s", gpu->cublas.version);
    if (gpu->cudnn.version)
        text_printf(&text, ", cuDNN %s", gpu->cudnn.version);
    return text_string(&text);
}

/* The kernels compile on other threads while this one plans the libraries' work and uploads. */
static bool cuda_load(Backend *backend, const Job *job, Error *error)
{
    CudaBackend *b = (CudaBackend *)backend;
    b->job = *job;
    b->feed = feed_new(&b->gpu, &b->job);
    b->calls = library_calls_new(&b->gpu, job->tuning);
    int64_t workspace_bytes[GPU_STREAMS] = {0};
    bool ok = gpu_enter(&b->gpu, error) && compile_plans(b, error);
    for (int i = 0; ok && i < job->routine_count; i++)
        ok = executable_plan_libraries(&b->executables[i], &b->calls, workspace_bytes, error);
    tuner_finish(&b->calls.tuner);
    ok = ok && allocate(b, workspace_bytes, error) && fill_memory(b, error);
    for (int i = 0; ok && i < job->routine_count; i++)
        ok = executable_load(&b->executables[i], error);
    if (!ok)
        return gpu_blame_toolkit(&b->gpu, error);
    b->exchange = arena_alloc(&b->gpu.arena, 1, (size_t)b->map.counters);
    backend->tuning = text_string(&b->calls.tuner.choices);
    backend->fingerprint = fingerprint(b);
    return GPU_TRY(&b->gpu, error, cuStreamSynchronize, b->gpu.streams[0]);
}

/* Rounds to nearest and to even, as the device does. The state is finite. */
static uint16_t to_bf16(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static bool write_shadow(CudaBackend *b, const Slot *slot, const float *values, Error *error)
{
    Arena scratch = {0};
    int64_t count = shape_count(slot->shape);
    uint16_t *shadow = ARENA_ARRAY(&scratch, uint16_t, count);
    for (int64_t i = 0; i < count; i++)
        shadow[i] = to_bf16(values[slot->offset + i]);
    const int64_t size = sizeof *shadow;
    bool ok =
        gpu_write(&b->gpu, at(b, b->map.shadow + slot->offset * size), shadow, count * size, error);
    arena_free(&scratch);
    return ok;
}

static int64_t state_bytes(const CudaBackend *b)
{
    return b->job.state->floats * (int64_t)sizeof(float);
}

static bool cuda_write_state(Backend *backend, const float *values, Error *error)
{
    CudaBackend *b = (CudaBackend *)backend;
    bool ok = gpu_enter(&b->gpu, error) &&
              gpu_write(&b->gpu, at(b, b->map.state), values, state_bytes(b), error);
    for (int slot = 0; ok && slot < b->job.state->slots.count; slot++)
        ok = !b->map.shadowed[slot] ||
             write_shadow(b, &b->job.state->slots.items[slot], values, error);
    return ok;
}

static bool cuda_read_state(Backend *backend, float *values, Error *error)
{
    CudaBackend *b = (CudaBackend *)backend;
    return gpu_enter(&b->gpu, error) &&
           gpu_read(&b->gpu, values, at(b, b->map.state), state_bytes(b), error);
}

/* Copies out the live rows of the batch that was enqueued last, and adds them to `done`. */
static bool read_outputs(CudaBackend *b, const Run *run, uint64_t batch, int64_t *done,
                         Error *error)
{
    const Plan *plan = b->executables[run->routine].plan;
    int64_t live = cursor_batch(&run->cursor, batch).live;
    for (int output = 0; output < plan->graph->outputs.count; output++) {
        const Buffer *buffer = &plan->buffers.items[plan->outputs[output]];
        int64_t count = shape_count(buffer->shape);
        if (!gpu_read(&b->gpu, run->outputs[output] + *done * count,
                      at(b, b->map.scratch + buffer->offset), live * count * (int64_t)sizeof(float),
                      error))
            return false;
    }
    *done += live;
    return true;
}

static bool enqueue_batches(CudaBackend *b, const Run *run, Error *error)
{
    int64_t rows = 0;
    for (int64_t done = 0, count = 0; done < run->count; done += count) {
        uint64_t first = run->first + (uint64_t)done;
        count = run->outputs ? 1 : run->count - done;
        if (!feed_acquire(&b->feed, run, first, &count, error) ||
            !replay_batches(&b->executables[run->routine], count, error) ||
            !feed_release(&b->feed, run, first, error) ||
            (run->outputs && !read_outputs(b, run, first, &rows, error)))
            return false;
    }
    return true;
}

static bool cuda_run(Backend *backend, Run *run, Error *error)
{
    CudaBackend *b = (CudaBackend *)backend;
    Executable *e = &b->executables[run->routine];
    const int64_t start = offsetof(RunState, progress);
    const int64_t bytes = b->map.counters - start;
    Progress *progress = (Progress *)(b->exchange + start);
    CUdeviceptr *columns = (CUdeviceptr *)(b->exchange + b->map.columns);
    const double *meters = (double *)(b->exchange + b->map.meters);
    memset(progress, 0, (size_t)bytes);
    *progress = (Progress){run->cursor, run->first, .diverged = NOT_DIVERGED};
    feed_describe(&b->feed, run, progress, columns);

    World *awaited = e->plan->buckets.count ? b->world : NULL;
    world_begin_wait(awaited);
    bool ok = gpu_enter(&b->gpu, error) &&
              gpu_start_write(&b->gpu, at(b, start), progress, bytes, error) &&
              enqueue_batches(b, run, error) &&
              gpu_read(&b->gpu, progress, at(b, start), bytes, error);
    world_end_wait(awaited);
    if (!ok)
        return false;
    run->diverged = progress->diverged == NOT_DIVERGED ? -1 : (int64_t)progress->diverged;
    for (int i = 0; run->meters && i < e->plan->graph->meters.count; i++)
        run->meters[i] += meters[i];
    return true;
}

static bool cuda_profile(Backend *backend, Run *run, double *seconds, Error *error)
{
    Run one = *run;
    one.count = 1;
    return cuda_run(backend, &one, error) &&
           profile_launches(&((CudaBackend *)backend)->executables[run->routine], seconds, error);
}

static bool cuda_connect(Backend *backend, World *world, Error *error)
{
    CudaBackend *b = (CudaBackend *)backend;
    GpuRanks *ranks = NULL;
    b->world = world;
    bool ok = gpu_enter(&b->gpu, error) && gpu_ranks_open(&b->gpu, world, &ranks, error);
    world_begin_wait(world);
    for (int i = 0; ok && i < b->executable_count; i++)
        ok = replay_connect(&b->executables[i], ranks, error);
    ok = ok && GPU_TRY(&b->gpu, error, cuStreamSynchronize, b->gpu.streams[0]);
    world_end_wait(world);
    return ok;
}

static void cuda_close(Backend *backend)
{
    CudaBackend *b = (CudaBackend *)backend;
    Error ignored;
    if (b->gpu.context)
        gpu_enter(&b->gpu, &ignored);
    for (int i = 0; i < b->executable_count; i++)
        executable_free(&b->executables[i]);
    library_calls_free(&b->calls);
    feed_close(&b->feed);
    if (b->memory)
        b->gpu.cu.cuMemFree(b->memory);
    gpu_close(&b->gpu);
}

bool cuda_backend_open(int ordinal, Precision precision, Engine engine, Backend **backend,
                       bool *is_busy, Error *error)
{
    static const BackendOps ops = {cuda_load,  cuda_write_state, cuda_read_state, cuda_run,
                                   cuda_close, cuda_connect,     cuda_profile};
    Arena arena = {0};
    CudaBackend *b = ARENA_NEW(&arena, CudaBackend);
    b->gpu.arena = arena;
    if (!gpu_open(&b->gpu, ordinal, precision, engine, error)) {
        *is_busy = b->gpu.is_busy;
        cuda_close(&b->base);
        return false;
    }
    b->base = (Backend){&ops, arena_format(&b->gpu.arena, "cuda:%d", ordinal), b->gpu.name,
                        .target = b->gpu.target};
    *backend = &b->base;
    return true;
}
