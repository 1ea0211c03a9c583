#include "shared/round.h"

#include "base/clock.h"
#include "base/median.h"
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "replay.h"

#include <stddef.h>
#include <string.h>

static bool allocate(Stage *stage, Error *error)
{
    Gpu *gpu = &stage->gpu;
    Mailboxes *mailboxes = &stage->mailboxes;
    int64_t bytes = stage->map.counters - (int64_t)offsetof(RunState, progress);
    mailboxes->words = (int)ceil_div(bytes, sizeof(uint64_t));
    size_t size = MAX_REPLICAS * (sizeof(Replica) + (size_t)mailboxes->words * sizeof(uint64_t));
    void *pinned = NULL;
    bool ok = GPU_TRY(gpu, error, cuMemAlloc, &stage->roster, sizeof(Roster)) &&
              GPU_TRY(gpu, error, cuMemHostAlloc, &pinned, size, CU_MEMHOSTALLOC_DEVICEMAP);
    mailboxes->first = pinned;
    return ok;
}

bool stage_open(Stage *stage, int ordinal, const CudaBackend *founder, Error *error)
{
    Gpu *gpu = &stage->gpu;
    Target target = founder->base.target;
    int count = founder->job.routine_count;
    if (!gpu_open(gpu, ordinal, target.precision, target.engine, error))
        return false;
    stage->map = founder->map;
    stage->executables = ARENA_ARRAY(&gpu->arena, Executable, count);
    stage->graphs = ARENA_ARRAY(&gpu->arena, RoundGraphs, count);
    stage->executable_count = count;
    for (int i = 0; i < count; i++) {
        stage->executables[i] = (Executable){gpu, &founder->base.plans[i], i, .map = &stage->map};
        executable_start_compiling(&stage->executables[i]);
    }
    bool ok = allocate(stage, error);
    for (Executable *e = stage->executables; e < stage->executables + count; e++) {
        e->memory = stage->roster;
        background_wait(&e->compilation.task);
        ok = ok && executable_plan_libraries(e, NULL, NULL, error) && executable_load(e, error);
    }
    if (!ok)
        return gpu_blame_toolkit(gpu, error);
    CUmodule module = stage->executables[0].modules.items[0];
    return GPU_TRY(gpu, error, cuModuleGetFunction, &stage->begin, module, "begin_round") &&
           GPU_TRY(gpu, error, cuModuleGetFunction, &stage->end, module, "end_round");
}

void stage_close(Stage *stage)
{
    const Driver *cu = &stage->gpu.cu;
    for (int i = 0; i < stage->executable_count; i++) {
        for (int width = 0; width < ROUND_WIDTHS; width++)
            for (int size = 0; size < GRAPH_SIZES; size++)
                if (stage->graphs[i].graphs[width][size])
                    cu->cuGraphExecDestroy(stage->graphs[i].graphs[width][size]);
        executable_free(&stage->executables[i]);
    }
    if (stage->roster)
        cu->cuMemFree(stage->roster);
    if (stage->mailboxes.first)
        cu->cuMemFreeHost(stage->mailboxes.first);
    gpu_close(&stage->gpu);
}

/* All the blocks of a cooperative launch must be on the GPU at once. */
int round_most_replicas(const Stage *stage, int routine)
{
    const Plan *plan = stage->executables[routine].plan;
    int64_t most = MAX_REPLICAS;
    VEC_EACH (launch, plan->launches)
        if (launch->cooperates)
            most = clamp64(plan->target.processors / launch->blocks / max64(launch->twins, 1), 1,
                           most);
    return (int)most;
}

static int width_at(int index)
{
    return index == 0 ? 1 : index % 2 ? 2 << index / 2 : 3 << (index / 2 - 1);
}

static bool move_mail(Stage *stage, CUfunction function, int blocks, Error *error)
{
    CUlaunchConfig config = {
        (unsigned)blocks, 1, 1, MAILBOX_THREADS, 1, 1, .hStream = stage->gpu.streams[0]};
    Mailboxes *mailboxes = &stage->mailboxes;
    void *arguments[] = {&stage->roster, (void *)&mailboxes->first, &mailboxes->words,
                         &mailboxes->count};
    return GPU_TRY(&stage->gpu, error, cuLaunchKernelEx, &config, function, arguments, NULL);
}

/* An executable knows one set of graphs, so it is lent those of this round's width. */
static bool launch(Stage *stage, int routine, int64_t batches, Error *error)
{
    Executable *e = &stage->executables[routine];
    int index = 0;
    while (width_at(index) < stage->mailboxes.count)
        index++;
    e->replicas = (int)min64(width_at(index), round_most_replicas(stage, routine));
    CUgraphExec *graphs = stage->graphs[routine].graphs[index];
    memcpy((void *)e->graphs, (void *)graphs, sizeof e->graphs);
    bool ok = gpu_enter(&stage->gpu, error) && move_mail(stage, stage->begin, e->replicas, error) &&
              replay_batches(e, batches, error) &&
              move_mail(stage, stage->end, stage->mailboxes.count, error) &&
              GPU_TRY(&stage->gpu, error, cuStreamSynchronize, stage->gpu.streams[0]);
    memcpy((void *)graphs, (void *)e->graphs, sizeof e->graphs);
    memset((void *)e->graphs, 0, sizeof e->graphs);
    return ok;
}

/* A round is as long as the median request. Shorter ones sit out its end, and longer ones go on in
 * the next. */
bool round_run(Stage *stage, Request *const *requests, int count, Error *error)
{
    double lengths[MAX_REPLICAS];
    for (int i = 0; i < count; i++)
        lengths[i] = (double)requests[i]->batches;
    int64_t batches = (int64_t)sort_for_median(lengths, count);
    stage->mailboxes.count = count;
    for (int i = 0; i < count; i++) {
        const Request *request = requests[i];
        Replica *mailbox = mailbox_at(stage->mailboxes, i);
        *mailbox = (Replica){device_pointer(request->memory), min64(request->batches, batches)};
        memcpy(mailbox + 1, request->exchange.progress, (size_t)request->exchange.bytes);
    }
    double began = clock_seconds();
    if (!launch(stage, requests[0]->routine, batches, error))
        return false;
    double pace = (clock_seconds() - began) / (double)batches;
    for (int i = 0; i < count; i++) {
        Request *request = requests[i];
        const Replica *mailbox = mailbox_at(stage->mailboxes, i);
        memcpy(request->exchange.progress, mailbox + 1, (size_t)request->exchange.bytes);
        request->batches -= mailbox->batches;
        request->pace = pace;
    }
    return true;
}
