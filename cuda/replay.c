#include "replay.h"

#include "compile/gpu/launch.h"
#include "kernels/run_state.h"

/* Batches in each graph. Any number is a sum of a few of these. */
static const int graph_sizes[GRAPH_SIZES] = {MAX_FRAMES, FEW_FRAMES, 1};

/* Makes stream `to` wait for all that is on stream `from`. */
static bool wait_for(Gpu *gpu, int to, int from, Error *error)
{
    return GPU_TRY(gpu, error, cuEventRecord, gpu->events[from], gpu->streams[from]) &&
           GPU_TRY(gpu, error, cuStreamWaitEvent, gpu->streams[to], gpu->events[from], 0);
}

/* Where a capture has got to. */
typedef struct {
    int frame;
    bool after_one;   /* the main stream ends in a single launch, which a kernel may overlap */
    int trails_until; /* of the launch on the trailing stream, or 0 */
} Capture;

/* Joins the trailing launch if the next wave needs it, and starts this wave's if it has one. */
static bool enqueue_trailing(Executable *e, int first, int stop, Capture *capture, Error *error)
{
    const Launch *launches = e->plan->launches.items;
    bool ok = true;
    if (capture->trails_until && launches[stop].wave >= capture->trails_until) {
        ok = wait_for(e->gpu, 0, TRAILING_STREAM, error);
        *capture = (Capture){.frame = capture->frame};
    }
    for (int i = first; ok && i < stop; i++) {
        if (e->launches[i].stream != TRAILING_STREAM)
            continue;
        ok =
            wait_for(e->gpu, TRAILING_STREAM, 0, error) &&
            executable_launch(e, i, e->gpu->streams[TRAILING_STREAM], capture->frame, false, error);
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
        ok = wait_for(e->gpu, stream, 0, error);
    for (int i = first; ok && i < stop; i++)
        ok = e->launches[i].stream == TRAILING_STREAM ||
             executable_launch(e, i, e->gpu->streams[e->launches[i].stream], capture->frame,
                               capture->after_one && streams == 1, error);
    for (int stream = 1; ok && stream < streams; stream++)
        ok = wait_for(e->gpu, 0, stream, error);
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
        sums[i] =
            (RankSum){executable_address(e, product->in[0]), executable_address(e, product->out),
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
bool replay_connect(Executable *e, GpuRanks *ranks, Error *error)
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
    bool ok = executable_describe_frames(e, batches, error);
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

bool replay_batches(Executable *e, int64_t batches, Error *error)
{
    for (int size = 0; size < GRAPH_SIZES; size++)
        for (; batches >= graph_sizes[size]; batches -= graph_sizes[size])
            if ((!e->graphs[size] && !capture(e, graph_sizes[size], &e->graphs[size], error)) ||
                !GPU_TRY(e->gpu, error, cuGraphLaunch, e->graphs[size], e->gpu->streams[0]))
                return false;
    return true;
}
