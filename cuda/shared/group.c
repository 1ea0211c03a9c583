#include "shared/group.h"

#include "base/numbers.h"
#include "base/table.h"
#include "compile/gpu/launch.h"

#include <string.h>

/* Freeing memory waits for all the GPU's work, so a replica's memory is kept for the next one if it
 * is no larger than this. */
enum { MOST_KEPT_BYTES = 16 << 20 };

struct ReplicaGroup {
    Arena arena;
    Turns *turns;

    pthread_mutex_t joining; /* guards the arena, and the members down to `spare` */
    bool is_built, has_failed;
    Error failure;
    RoundRunner runner;
    VEC(CUdeviceptr) spare; /* the memory of replicas that have left */

    pthread_mutex_t posting; /* guards the members down to `is_closing` */
    pthread_cond_t posted;
    Request *first, **last; /* the oldest, and where the next is linked */
    int members;
    bool is_closing;

    pthread_t server;
    bool is_serving;
};

bool group_admits(const CudaBackend *b)
{
    for (int i = 0; i < b->job.routine_count; i++)
        VEC_EACH (launch, b->base.plans[i].launches)
            if (launch->kind == LAUNCH_LIBRARY)
                return false;
    return true;
}

/* Adds to the key all that executable_launch passes to the driver. */
static uint64_t add_launch(uint64_t key, const Launch *launch, const LaunchCode *code)
{
    const int numbers[] = {launch->wave,
                           launch->blocks,
                           launch->threads,
                           launch->shared_bytes,
                           launch->idle_shared_bytes,
                           launch->trails_until,
                           launch->cooperates,
                           launch->persistent_blocks,
                           launch->twins,
                           launch->cluster,
                           code->module,
                           code->name};
    key = hash_bytes(key, numbers, sizeof numbers);
    VEC_EACH (offset, code->offsets)
        key = hash_bytes(key, offset, sizeof *offset);
    return key;
}

uint64_t group_key(const CudaBackend *b)
{
    const int64_t layout[] = {b->map.counters, b->map.scratch, b->map.end, b->job.routine_count};
    uint64_t key = hash_bytes(0, layout, sizeof layout);
    for (int i = 0; i < b->job.routine_count; i++) {
        Arena scratch = {0};
        const Plan *plan = &b->base.plans[i];
        PlanCode code = emit_plan(&scratch, plan, i, &b->map);
        VEC_EACH (module, code.modules)
            VEC_EACH (source, module->sources)
                key = hash_bytes(key, *source, strlen(*source));
        for (int k = 0; k < plan->launches.count; k++)
            key = add_launch(key, &plan->launches.items[k], &code.launches[k]);
        arena_free(&scratch);
    }
    return key;
}

static void await_semaphore(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

ReplicaGroup *group_new(Turns *turns)
{
    Arena arena = {0};
    ReplicaGroup *group = ARENA_NEW(&arena, ReplicaGroup);
    *group = (ReplicaGroup){arena,
                            turns,
                            PTHREAD_MUTEX_INITIALIZER,
                            .posting = PTHREAD_MUTEX_INITIALIZER,
                            .posted = PTHREAD_COND_INITIALIZER,
                            .last = &group->first};
    return group;
}

static void post(ReplicaGroup *group, Request *request)
{
    request->next = NULL;
    *group->last = request;
    group->last = &request->next;
}

/* A replica works on the host after a round, so it would miss the next one. Where half of the
 * members fill the GPU, the halves take turns, and one has its time on the host during the other's
 * round. */
static int round_size(const ReplicaGroup *group, int routine)
{
    int64_t half =
        max64(ceil_div(group->members, 2), round_filling_replicas(&group->runner, routine));
    return (int)min64(half, round_most_replicas(&group->runner, routine));
}

/* Waits for a request, and takes the oldest with as many others for the same routine as fit in a
 * round. Returns their number, which is 0 once the group is closing. */
static int take_requests(ReplicaGroup *group, Request **taken)
{
    pthread_mutex_lock(&group->posting);
    while (!group->first && !group->is_closing)
        pthread_cond_wait(&group->posted, &group->posting);
    Request *waiting = group->first;
    group->first = NULL;
    group->last = &group->first;
    int count = 0;
    for (Request *next = NULL; waiting; waiting = next) {
        next = waiting->next;
        if (!count ||
            (waiting->routine == taken[0]->routine && count < round_size(group, waiting->routine)))
            taken[count++] = waiting;
        else
            post(group, waiting);
    }
    pthread_mutex_unlock(&group->posting);
    return count;
}

/* The GPU would be idle while one thread woke hundreds, so each that wakes does so for two more. */
static void wake(Request *const *requests, int count)
{
    for (int i = 0; i < count; i++)
        for (int k = 0; k < 2; k++)
            requests[i]->wakes[k] = 2 * i + k + 1 < count ? requests[2 * i + k + 1] : NULL;
    if (count)
        sem_post(&requests[0]->served);
}

/* The group's thread. A request that has batches left after its round is posted again. */
static void *serve(void *context)
{
    ReplicaGroup *group = context;
    Request *taken[MAX_REPLICAS];
    for (int count = 0; (count = take_requests(group, taken));) {
        Error error;
        await_semaphore(&group->turns->rounds);
        pthread_rwlock_rdlock(&group->turns->quiet);
        bool ok = round_run(&group->runner, taken, count, &error);
        pthread_rwlock_unlock(&group->turns->quiet);
        sem_post(&group->turns->rounds);
        int served = 0;
        pthread_mutex_lock(&group->posting);
        for (int i = 0; i < count; i++) {
            Request *request = taken[i];
            request->failed = !ok;
            if (!ok)
                *request->error = error;
            if (ok && request->batches)
                post(group, request);
            else
                taken[served++] = request;
        }
        pthread_mutex_unlock(&group->posting);
        wake(taken, served);
    }
    return NULL;
}

static void count_members(ReplicaGroup *group, int change)
{
    pthread_mutex_lock(&group->posting);
    group->members += change;
    pthread_mutex_unlock(&group->posting);
}

/* The founder is the first model to join. The group takes over its arena, which holds the plans. */
static bool build(ReplicaGroup *group, int ordinal, CudaBackend *founder, Error *error)
{
    arena_adopt(&group->arena, &founder->gpu.arena);
    await_semaphore(&group->turns->builds);
    bool ok = runner_open(&group->runner, ordinal, founder, error);
    sem_post(&group->turns->builds);
    if (!ok)
        return false;
    group->is_serving = pthread_create(&group->server, NULL, serve, group) == 0;
    return group->is_serving ||
           error_set(error, STATUS_SYSTEM, "cannot start a thread; lower --jobs");
}

bool group_join(ReplicaGroup *group, int ordinal, CudaBackend *b, Error *error)
{
    count_members(group, 1);
    pthread_mutex_lock(&group->joining);
    if (!group->is_built)
        group->has_failed = !build(group, ordinal, b, &group->failure);
    group->is_built = true;
    if (group->spare.count)
        b->memory = group->spare.items[--group->spare.count];
    pthread_mutex_unlock(&group->joining);
    if (group->has_failed)
        *error = group->failure;
    return !group->has_failed &&
           (b->memory || GPU_TRY(&b->gpu, error, cuMemAlloc, &b->memory, (size_t)b->map.end));
}

void group_leave(ReplicaGroup *group, CUdeviceptr memory)
{
    count_members(group, -1);
    if (!memory)
        return;
    if (group->runner.map.end > MOST_KEPT_BYTES) {
        group->runner.gpu.cu.cuMemFree(memory);
        return;
    }
    pthread_mutex_lock(&group->joining);
    VEC_PUSH(&group->arena, group->spare, memory);
    pthread_mutex_unlock(&group->joining);
}

bool group_run(ReplicaGroup *group, Request *request)
{
    sem_init(&request->served, 0, 0);
    pthread_mutex_lock(&group->posting);
    post(group, request);
    pthread_mutex_unlock(&group->posting);
    pthread_cond_signal(&group->posted);
    await_semaphore(&request->served);
    sem_destroy(&request->served);
    for (int k = 0; k < 2 && request->wakes[k]; k++)
        sem_post(&request->wakes[k]->served);
    return !request->failed;
}

void group_free(ReplicaGroup *group)
{
    pthread_mutex_lock(&group->posting);
    group->is_closing = true;
    pthread_mutex_unlock(&group->posting);
    pthread_cond_signal(&group->posted);
    if (group->is_serving)
        pthread_join(group->server, NULL);
    Error ignored;
    if (group->runner.gpu.context)
        gpu_enter(&group->runner.gpu, &ignored);
    VEC_EACH (memory, group->spare)
        group->runner.gpu.cu.cuMemFree(*memory);
    runner_close(&group->runner);
    Arena arena = group->arena;
    arena_free(&arena);
}
