/* The back end of one among many models. A model that calls no library joins a group. Any other
 * runs as it would alone, on streams of its own. */
#include "base/clock.h"
#include "base/numbers.h"
#include "budget.h"
#include "kernels/roster.h"
#include "shared/share.h"

#include <math.h>

/* Once a step of all its replicas has this many flops, some milliseconds' worth, a group fills the
 * GPU, and more of them would only take memory. */
static const double GROUP_FLOPS = 2e11;
/* Models that call a library run a few at a time if a step has fewer flops than this. */
static const double SMALL_STEP_FLOPS = 5e10;
enum { SMALL_LIBRARY_MODELS = 4 };

typedef struct {
    CudaBackend model; /* whose Gpu is a copy of the card's, unless `is_alone` */
    Arena arena;
    CudaShare *share;
    Card *card;
    Lease *data, *membership; /* of the card's copy of its data, and of its group */
    ReplicaGroup *group;      /* if it is a replica */
    bool is_alone;            /* it is not, and has opened a Gpu of its own */
    bool is_serial;           /* its library calls tolerate no others beside them */
} SharedBackend;

/* Whether the data is to be shared with other models, which needs ample room for it and for this
 * model. If so, it is laid out whole. */
static bool lay_out_shared(SharedBackend *s)
{
    CudaBackend *b = &s->model;
    int64_t room = s->card->free_bytes / 4;
    int64_t bytes = feed_whole_bytes(&b->feed);
    if (b->feed.has_windows || b->map.end > room || bytes > room ||
        (b->job.data_limit && bytes > b->job.data_limit))
        return false;
    feed_lay_out(&b->feed, budget_rows(&b->job), bytes);
    return true;
}

static bool load_replica(SharedBackend *s, Error *error)
{
    CudaBackend *b = &s->model;
    b->map.is_replica = true;
    s->group = share_group(s->share, s->card->ordinal, group_key(b), &s->membership);
    return group_join(s->group, s->card->ordinal, b, error) && model_start(b, b->map.end, error);
}

/* A library's kernel may be chosen by timing, which other trials' work would disturb. */
static bool load_alone(SharedBackend *s, Error *error)
{
    CudaBackend *b = &s->model;
    const Card *card = s->card;
    share_trim(s->share, 0);
    s->is_alone = true;
    b->gpu = (Gpu){.arena = b->gpu.arena};
    pthread_rwlock_wrlock(share_quiet(s->share));
    bool ok = gpu_open(&b->gpu, card->ordinal, card->precision, card->engine, error) &&
              cuda_load_planned(b, error);
    pthread_rwlock_unlock(share_quiet(s->share));
    s->is_serial = ok && !group_admits(b) && library_calls_are_serial(&b->gpu);
    return ok;
}

static bool shared_load(Backend *backend, const Job *job, Error *error)
{
    SharedBackend *s = (SharedBackend *)backend;
    CudaBackend *b = &s->model;
    if (!gpu_enter(&b->gpu, error) || !cuda_plan(b, job, error))
        return false;
    bool shares_data = lay_out_shared(s);
    if (shares_data && !share_data(s->share, s->card->ordinal, &b->feed, &s->data, error))
        return false;
    return shares_data && group_admits(b) ? load_replica(s, error) : load_alone(s, error);
}

static bool run_replica(SharedBackend *s, Run *run, Error *error)
{
    CudaBackend *b = &s->model;
    Request request = {run->routine, b->memory, model_begin_run(b, run), .error = error};
    int64_t rows = 0;
    for (int64_t done = 0, count = 0; done < run->count; done += count) {
        request.batches = count = run->outputs ? 1 : run->count;
        if (!group_run(s->group, &request) ||
            (run->outputs &&
             !(gpu_enter(&b->gpu, error) &&
               model_read_outputs(b, run, run->first + (uint64_t)done, &rows, error))))
            return false;
    }
    run->pace = request.pace;
    model_end_run(b, run);
    return true;
}

static bool shared_run(Backend *backend, Run *run, Error *error)
{
    SharedBackend *s = (SharedBackend *)backend;
    if (s->group)
        return run_replica(s, run, error);
    pthread_rwlock_t *quiet = share_quiet(s->share);
    (s->is_serial ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(quiet);
    double began = clock_seconds();
    bool ok = cuda_ops.run(backend, run, error);
    run->pace = (clock_seconds() - began) / (double)max64(run->count, 1);
    pthread_rwlock_unlock(quiet);
    return ok;
}

/* Destroying a library's handle synchronizes the whole device. That would spoil the capture of a
 * graph on any other thread, so no other model may run meanwhile. */
static void close_alone(SharedBackend *s)
{
    const Gpu *gpu = &s->model.gpu;
    bool has_handles = gpu->cublas_handle || gpu->cudnn_handle;
    if (has_handles)
        pthread_rwlock_wrlock(share_quiet(s->share));
    cuda_ops.close(&s->model.base);
    if (has_handles)
        pthread_rwlock_unlock(share_quiet(s->share));
}

static void shared_close(Backend *backend)
{
    SharedBackend *s = (SharedBackend *)backend;
    CudaBackend *b = &s->model;
    Error ignored;
    gpu_enter(&s->card->gpu, &ignored);
    if (s->group)
        group_leave(s->group, b->memory);
    if (s->is_alone)
        close_alone(s);
    else
        arena_free(&b->gpu.arena);
    share_release(s->share, s->data);
    share_release(s->share, s->membership);
    Arena arena = s->arena;
    arena_free(&arena);
}

bool cuda_shared_backend_open(CudaShare *share, int ordinal, Precision precision, Engine engine,
                              Backend **backend, bool *is_busy, Error *error)
{
    static const BackendOps ops = {shared_load, model_write_state, model_read_state, shared_run,
                                   .close = shared_close};
    Card *card = share_card(share, ordinal, precision, engine);
    if (!card->is_open) {
        *is_busy = card->gpu.is_busy;
        *error = card->problem;
        return false;
    }
    Arena arena = {0};
    SharedBackend *s = ARENA_NEW(&arena, SharedBackend);
    *s = (SharedBackend){.model = {.gpu = card->gpu, .has_neighbours = true},
                         .arena = arena,
                         .share = share,
                         .card = card};
    /* A replica uses a stream only to copy its state and outputs, so it borrows one of the
     * card's. */
    s->model.gpu.arena = (Arena){0};
    s->model.gpu.streams[0] = card->gpu.streams[card->streams_lent++ % GPU_STREAMS];
    s->model.base = (Backend){&ops, arena_format(&s->arena, "cuda:%d", ordinal), card->gpu.name,
                              .target = card->gpu.target};
    *backend = &s->model.base;
    return true;
}

bool cuda_shared_measure(Backend *backend, const Job *job, Capacity *capacity, Error *error)
{
    SharedBackend *s = (SharedBackend *)backend;
    CudaBackend *b = &s->model;
    int64_t room = s->card->free_bytes - BUDGET_RESERVED_BYTES;
    if (!cuda_plan(b, job, error) || !budget_check(&b->feed, b->map.end, room, error))
        return false;
    *capacity = (Capacity){1, 1};
    if (!lay_out_shared(s) && (!b->feed.has_windows || b->map.end > room / 4))
        return true;
    /* Each model may have data of its own, as folds do. Half of the room is left for idle
     * groups. */
    bool joins = group_admits(b) && !b->feed.has_windows;
    int64_t bytes = b->map.end + b->feed.bytes + (joins ? 0 : BUDGET_LIBRARY_BYTES);
    capacity->most = (int)clamp64(room / 2 / bytes, 1, INT32_MAX);
    double flops = fmax(graph_flops(job->routines[0].graph) * job->routines[0].batch_size, 1);
    double best = joins                      ? fmin(GROUP_FLOPS / flops, MAX_REPLICAS)
                  : flops < SMALL_STEP_FLOPS ? SMALL_LIBRARY_MODELS
                                             : 1;
    capacity->best = (int)clamp64((int64_t)best, 1, capacity->most);
    return true;
}
