#include "shared/round.h"

#include "base/clock.h"
#include "base/median.h"
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "replay.h"

#include <stddef.h>
#include <string.h>

static bool allocate(RoundRunner *runner, Error *error)
{
    Gpu *gpu = &runner->gpu;
    Mailboxes *mailboxes = &runner->mailboxes;
    int64_t bytes = runner->map.counters - (int64_t)offsetof(RunState, progress);
    mailboxes->words = (int)ceil_div(bytes, sizeof(uint64_t));
    size_t size = MAX_REPLICAS * (sizeof(Replica) + (size_t)mailboxes->words * sizeof(uint64_t));
    void *pinned = NULL;
    bool ok = GPU_TRY(gpu, error, cuMemAlloc, &runner->roster, sizeof(Roster)) &&
              GPU_TRY(gpu, error, cuMemHostAlloc, &pinned, size, CU_MEMHOSTALLOC_DEVICEMAP);
    mailboxes->first = pinned;
    return ok;
}

bool runner_open(RoundRunner *runner, int ordinal, const CudaBackend *founder, Error *error)
{
    Gpu *gpu = &runner->gpu;
    Target target = founder->base.target;
    int count = founder->job.routine_count;
    if (!gpu_open(gpu, ordinal, target.precision, target.engine, error))
        return false;
    runner->map = founder->map;
    runner->executables = ARENA_ARRAY(&gpu->arena, Executable, count);
    runner->graphs = ARENA_ARRAY(&gpu->arena, RoundGraphs, count);
    runner->executable_count = count;
    for (int i = 0; i < count; i++) {
        runner->executables[i] = (Executable){gpu, &founder->base.plans[i], i, .map = &runner->map};
        executable_start_compiling(&runner->executables[i]);
    }
    bool ok = allocate(runner, error);
    for (Executable *e = runner->executables; e < runner->executables + count; e++) {
        e->memory = runner->roster;
        background_wait(&e->compilation.task);
        ok = ok && executable_plan_libraries(e, NULL, NULL, error) && executable_load(e, error);
    }
    if (!ok)
        return gpu_blame_toolkit(gpu, error);
    CUmodule module = runner->executables[0].modules.items[0];
    return GPU_TRY(gpu, error, cuModuleGetFunction, &runner->begin, module, "begin_round") &&
           GPU_TRY(gpu, error, cuModuleGetFunction, &runner->end, module, "end_round");
}

void runner_close(RoundRunner *runner)
{
    const Driver *cu = &runner->gpu.cu;
    for (int i = 0; i < runner->executable_count; i++) {
        for (int width = 0; width < ROUND_WIDTHS; width++)
            for (int size = 0; size < GRAPH_SIZES; size++)
                if (runner->graphs[i].graphs[width][size])
                    cu->cuGraphExecDestroy(runner->graphs[i].graphs[width][size]);
        executable_free(&runner->executables[i]);
    }
    if (runner->roster)
        cu->cuMemFree(runner->roster);
    if (runner->mailboxes.first)
        cu->cuMemFreeHost(runner->mailboxes.first);
    gpu_close(&runner->gpu);
}

/* All the blocks of a cooperative launch must be on the GPU at once. */
int round_most_replicas(const RoundRunner *runner, int routine)
{
    const Plan *plan = runner->executables[routine].plan;
    int64_t most = MAX_REPLICAS;
    VEC_EACH (launch, plan->launches)
        if (launch->cooperates)
            most = clamp64(plan->target.processors / launch->blocks / max64(launch->twins, 1), 1,
                           most);
    return (int)most;
}

int round_filling_replicas(const RoundRunner *runner, int routine)
{
    const Plan *plan = runner->executables[routine].plan;
    int filling = 1;
    VEC_EACH (launch, plan->launches)
        while (filling * launch->blocks <= plan->target.processors)
            filling *= 2;
    return filling;
}

static int width_at(int index)
{
    return index == 0 ? 1 : index % 2 ? 2 << index / 2 : 3 << (index / 2 - 1);
}

/* Launches begin_round or end_round, which copy the replicas' headers from or to the mailboxes. */
static bool move_mail(RoundRunner *runner, CUfunction function, int blocks, Error *error)
{
    CUlaunchConfig config = {
        (unsigned)blocks, 1, 1, MAILBOX_THREADS, 1, 1, .hStream = runner->gpu.streams[0]};
    Mailboxes *mailboxes = &runner->mailboxes;
    void *arguments[] = {&runner->roster, (void *)&mailboxes->first, &mailboxes->words,
                         &mailboxes->count};
    return GPU_TRY(&runner->gpu, error, cuLaunchKernelEx, &config, function, arguments, NULL);
}

/* An executable knows one set of graphs, so it is lent those of this round's width. */
static bool launch(RoundRunner *runner, int routine, int64_t batches, Error *error)
{
    Executable *e = &runner->executables[routine];
    int index = 0;
    while (width_at(index) < runner->mailboxes.count)
        index++;
    e->replicas = (int)min64(width_at(index), round_most_replicas(runner, routine));
    CUgraphExec *graphs = runner->graphs[routine].graphs[index];
    memcpy((void *)e->graphs, (void *)graphs, sizeof e->graphs);
    bool ok = gpu_enter(&runner->gpu, error) &&
              move_mail(runner, runner->begin, e->replicas, error) &&
              replay_batches(e, batches, error) &&
              move_mail(runner, runner->end, runner->mailboxes.count, error) &&
              GPU_TRY(&runner->gpu, error, cuStreamSynchronize, runner->gpu.streams[0]);
    memcpy((void *)graphs, (void *)e->graphs, sizeof e->graphs);
    memset((void *)e->graphs, 0, sizeof e->graphs);
    return ok;
}

/* A round is as long as the median request. Shorter ones sit out its end, and longer ones go on in
 * the next. */
bool round_run(RoundRunner *runner, Request *const *requests, int count, Error *error)
{
    double lengths[MAX_REPLICAS];
    for (int i = 0; i < count; i++)
        lengths[i] = (double)requests[i]->batches;
    int64_t batches = (int64_t)sort_for_median(lengths, count);
    runner->mailboxes.count = count;
    for (int i = 0; i < count; i++) {
        const Request *request = requests[i];
        Replica *mailbox = mailbox_at(runner->mailboxes, i);
        *mailbox = (Replica){device_pointer(request->memory), min64(request->batches, batches)};
        memcpy(mailbox + 1, request->header.progress, (size_t)request->header.bytes);
    }
    double began = clock_seconds();
    if (!launch(runner, requests[0]->routine, batches, error))
        return false;
    double pace = (clock_seconds() - began) / (double)batches;
    for (int i = 0; i < count; i++) {
        Request *request = requests[i];
        const Replica *mailbox = mailbox_at(runner->mailboxes, i);
        memcpy(request->header.progress, mailbox + 1, (size_t)request->header.bytes);
        request->batches -= mailbox->batches;
        request->pace = pace;
    }
    return true;
}
