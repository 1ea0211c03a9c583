#include "backend/backend.h"

#include "base/numbers.h"
#include "budget.h"
#include "choice.h"
#include "compile/gpu/launch.h"
#include "kernels/run_state.h"
#include "model.h"
#include "profile.h"
#include "replay.h"

#include <stddef.h>

/* Data that would leave less than this free is streamed. The libraries have yet to load their
 * kernels, and graphs have yet to be made. */
enum { SPARE_BYTES = 512 << 20 };

/* Sets `room` to what the map so far leaves free, and fails if that is too little for the data. */
static bool check_room(CudaBackend *b, int64_t *room, Error *error)
{
    int64_t free = 0;
    if (!gpu_free_bytes(&b->gpu, &free, error))
        return false;
    int64_t usable = free - BUDGET_RESERVED_BYTES;
    *room = usable - b->map.end;
    return budget_check(&b->feed, b->map.end, usable, error);
}

void cuda_take_job(CudaBackend *b, const Job *job)
{
    b->job = *job;
    b->feed = feed_new(&b->gpu, &b->job);
}

void cuda_take_plans(CudaBackend *b, const Plan *plans)
{
    Arena *arena = &b->gpu.arena;
    int count = b->job.routine_count;
    int *launches = ARENA_ARRAY(arena, int, count);
    for (int i = 0; i < count; i++)
        launches[i] = plans[i].launches.count;
    b->base.plans = plans;
    b->base.launches = launches;
    b->map = memory_map(arena, plans, count, b->feed.column_count);
}

bool cuda_plan(CudaBackend *b, const Job *job, Error *error)
{
    Plan *plans = ARENA_ARRAY(&b->gpu.arena, Plan, job->routine_count);
    cuda_take_job(b, job);
    if (!choice_make_plans(b, plans, error))
        return false;
    cuda_take_plans(b, plans);
    b->plan_choice = choice_text(b);
    return true;
}

bool cuda_start_compiling(CudaBackend *b, int count, Error *error)
{
    /* A job that is far too large need not wait for its kernels to be told so. */
    int64_t room = 0;
    if (!gpu_enter(&b->gpu, error) || !check_room(b, &room, error))
        return false;

    b->executables = ARENA_ARRAY(&b->gpu.arena, Executable, count);
    b->executable_count = count;
    for (int i = 0; i < count; i++) {
        b->executables[i] = (Executable){&b->gpu, &b->base.plans[i], i, .map = &b->map};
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
    int rows = budget_rows(&b->job);
    int64_t budget = max64(room - SPARE_BYTES, feed_least_bytes(&b->feed, rows));
    bool has_data = b->feed.memory != 0;
    if (!has_data)
        feed_lay_out(&b->feed, rows, b->job.data_limit ? min64(budget, b->job.data_limit) : budget);
    int64_t data = memory_map_add(&b->map, has_data ? 0 : b->feed.bytes);
    if (!GPU_TRY(gpu, error, cuMemAlloc, &b->memory, (size_t)b->map.end))
        return false;
    for (int i = 0; i < b->executable_count; i++) {
        b->executables[i].memory = b->memory;
        for (int stream = 0; stream < GPU_STREAMS; stream++)
            b->executables[i].workspaces[stream] = model_address(b, workspaces[stream]);
    }
    return has_data || feed_open(&b->feed, model_address(b, data), error);
}

/* The kernels compile on other threads while this one plans the libraries' work and uploads. */
bool cuda_finish_loading(CudaBackend *b, Error *error)
{
    b->calls = library_calls_new(&b->gpu, b->job.tuning);
    int64_t workspace_bytes[GPU_STREAMS] = {0};
    bool ok = gpu_enter(&b->gpu, error);
    for (int i = 0; ok && i < b->executable_count; i++)
        ok = executable_plan_libraries(&b->executables[i], &b->calls, workspace_bytes, error);
    tuner_finish(&b->calls.tuner);
    int64_t scratch_end = b->map.end;
    ok = ok && allocate(b, workspace_bytes, error) && model_start(b, scratch_end, error);
    for (int i = 0; ok && i < b->executable_count; i++)
        ok = executable_load(&b->executables[i], error);
    if (!ok)
        return gpu_blame_toolkit(&b->gpu, error);
    return GPU_TRY(&b->gpu, error, cuStreamSynchronize, b->gpu.streams[0]);
}

bool cuda_load_planned(CudaBackend *b, Error *error)
{
    return cuda_start_compiling(b, b->job.routine_count, error) && cuda_finish_loading(b, error);
}

static bool cuda_load(Backend *backend, const Job *job, Error *error)
{
    return cuda_plan((CudaBackend *)backend, job, error) &&
           cuda_load_planned((CudaBackend *)backend, error);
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
            (run->outputs && !model_read_outputs(b, run, first, &rows, error)))
            return false;
    }
    return true;
}

static bool cuda_run(Backend *backend, Run *run, Error *error)
{
    CudaBackend *b = (CudaBackend *)backend;
    Executable *e = &b->executables[run->routine];
    CUdeviceptr start = model_address(b, offsetof(RunState, progress));
    RunHeader header = model_begin_run(b, run);
    World *awaited = e->plan->buckets.count ? b->world : NULL;
    world_begin_wait(awaited);
    bool ok = gpu_enter(&b->gpu, error) &&
              gpu_start_write(&b->gpu, start, header.progress, header.bytes, error) &&
              enqueue_batches(b, run, error) &&
              gpu_read(&b->gpu, header.progress, start, header.bytes, error);
    world_end_wait(awaited);
    if (ok)
        model_end_run(b, run);
    return ok;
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

const BackendOps cuda_ops = {cuda_load,  model_write_state, model_read_state, cuda_run,
                             cuda_close, cuda_connect,      cuda_profile};

bool cuda_backend_open(int ordinal, Precision precision, Engine engine, Backend **backend,
                       bool *is_busy, Error *error)
{
    Arena arena = {0};
    CudaBackend *b = ARENA_NEW(&arena, CudaBackend);
    b->gpu.arena = arena;
    if (!gpu_open(&b->gpu, ordinal, precision, engine, error)) {
        *is_busy = b->gpu.is_busy;
        cuda_close(&b->base);
        return false;
    }
    b->base = (Backend){&cuda_ops, arena_format(&b->gpu.arena, "cuda:%d", ordinal), b->gpu.name,
                        .target = b->gpu.target};
    *backend = &b->base;
    return true;
}
