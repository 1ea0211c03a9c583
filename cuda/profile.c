/* The launches run one after another, in one graph with an event between each two. So each finds
 * the caches as training leaves them, which a launch that is repeated by itself would not. */
#include "profile.h"

#include "base/median.h"
#include "compile/gpu/launch.h"

enum { REPLAYS = 21 };

/* An external event is a node of the graph; an ordinary one would only order the capture. */
static bool record(Gpu *gpu, CUevent event, Error *error)
{
    return GPU_TRY(gpu, error, cuEventRecordWithFlags, event, gpu->streams[0],
                   CU_EVENT_RECORD_EXTERNAL);
}

static bool capture(Executable *e, const CUevent *events, CUgraphExec *graph, Error *error)
{
    if (!gpu_begin_capture(e->gpu, error))
        return false;
    bool ok = record(e->gpu, events[0], error);
    for (int i = 0; ok && i < e->plan->launches.count; i++)
        ok = executable_launch(e, i, e->gpu->streams[0], 0, false, error) &&
             record(e->gpu, events[i + 1], error);
    return gpu_end_capture(e->gpu, ok, graph, error);
}

/* `times` has a row of REPLAYS for each launch, and this fills the first of each. */
static bool replay(Executable *e, const CUevent *events, CUgraphExec graph, double *times,
                   Error *error)
{
    Gpu *gpu = e->gpu;
    bool ok = GPU_TRY(gpu, error, cuGraphLaunch, graph, gpu->streams[0]) &&
              GPU_TRY(gpu, error, cuStreamSynchronize, gpu->streams[0]);
    for (int64_t i = 0; ok && i < e->plan->launches.count; i++) {
        float milliseconds = 0;
        ok = GPU_TRY(gpu, error, cuEventElapsedTime, &milliseconds, events[i], events[i + 1]);
        times[i * REPLAYS] = 1e-3 * milliseconds;
    }
    return ok;
}

bool profile_launches(Executable *e, double *seconds, Error *error)
{
    Gpu *gpu = e->gpu;
    int count = e->plan->launches.count;
    Arena scratch = {0};
    CUevent *events = ARENA_ARRAY(&scratch, CUevent, count + 1);
    double *times = ARENA_ARRAY(&scratch, double, REPLAYS *(size_t)count);
    CUgraphExec graph = NULL;
    bool ok = true;
    for (int i = 0; ok && i <= count; i++)
        ok = GPU_TRY(gpu, error, cuEventCreate, &events[i], CU_EVENT_DEFAULT);
    ok = ok && capture(e, events, &graph, error);
    for (int i = 0; ok && i < REPLAYS; i++)
        ok = replay(e, events, graph, times + i, error);
    for (int64_t i = 0; ok && i < count; i++)
        seconds[i] = sort_for_median(times + i * REPLAYS, REPLAYS);

    if (graph)
        gpu->cu.cuGraphExecDestroy(graph);
    for (int i = 0; i <= count && events[i]; i++)
        gpu->cu.cuEventDestroy(events[i]);
    arena_free(&scratch);
    return ok;
}
