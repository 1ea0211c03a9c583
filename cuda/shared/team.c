#include "shared/team.h"

#include "base/numbers.h"
#include "base/table.h"
#include "compile/gpu/launch.h"

#include <string.h>

/* Freeing memory waits for all the GPU's work, so smaller allocations are kept for the next
 * replica.
 */
enum { MOST_KEPT_BYTES = 16 << 20 };

struct Team {
    Arena arena;
    Turns *turns;
    pthread_mutex_t joining; /* guards the rest of this paragraph */
    bool is_built, has_failed;
    Error failure;
    Stage stage;
    VEC(CUdeviceptr) spare;

    pthread_mutex_t posting; /* guards the rest of this paragraph */
    pthread_cond_t posted;
    Request *first, **last; /* the oldest, and where the next is linked */
    bool is_closing;

    pthread_t server;
    bool is_serving;
};

bool team_admits(const CudaBackend *b)
{
    for (int i = 0; i < b->job.routine_count; i++)
        VEC_EACH (launch, b->base.plans[i].launches)
            if (launch->kind == LAUNCH_LIBRARY)
                return false;
    return true;
}

/* Of all that executable_launch passes to the driver. */
static uint64_t add_launch(uint64_t key, const Launch *launch, const LaunchCode *code)
{
    const int numbers[] = {launch->wave,
                           launch->blocks,
                           launch->threads,
                           launch->shared_bytes,
                           launch->idle_shared_bytes,
                           launch->trails_until,
                           launch->cooperates,
                           launch->workers,
                           launch->twins,
                           launch->cluster,
                           code->module,
                           code->name};
    key = hash_bytes(key, numbers, sizeof numbers);
    VEC_EACH (offset, code->offsets)
        key = hash_bytes(key, offset, sizeof *offset);
    return key;
}

uint64_t team_key(const CudaBackend *b)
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

static void take(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

Team *team_new(Turns *turns)
{
    Arena arena = {0};
    Team *team = ARENA_NEW(&arena, Team);
    *team = (Team){arena,
                   turns,
                   PTHREAD_MUTEX_INITIALIZER,
                   .posting = PTHREAD_MUTEX_INITIALIZER,
                   .posted = PTHREAD_COND_INITIALIZER,
                   .last = &team->first};
    return team;
}

static void post(Team *team, Request *request)
{
    request->next = NULL;
    *team->last = request;
    team->last = &request->next;
}

/* Waits for a request, and takes the oldest with those for the same routine. None means the end. */
static int take_requests(Team *team, Request **taken)
{
    pthread_mutex_lock(&team->posting);
    while (!team->first && !team->is_closing)
        pthread_cond_wait(&team->posted, &team->posting);
    Request *waiting = team->first;
    team->first = NULL;
    team->last = &team->first;
    int count = 0;
    for (Request *next = NULL; waiting; waiting = next) {
        next = waiting->next;
        if (!count || (waiting->routine == taken[0]->routine &&
                       count < round_most_replicas(&team->stage, waiting->routine)))
            taken[count++] = waiting;
        else
            post(team, waiting);
    }
    pthread_mutex_unlock(&team->posting);
    return count;
}

static void *serve(void *context)
{
    Team *team = context;
    Request *taken[MAX_REPLICAS];
    for (int count = 0; (count = take_requests(team, taken));) {
        Error error;
        take(&team->turns->rounds);
        pthread_rwlock_rdlock(&team->turns->quiet);
        bool ok = round_run(&team->stage, taken, count, &error);
        pthread_rwlock_unlock(&team->turns->quiet);
        sem_post(&team->turns->rounds);
        for (int i = 0; i < count; i++) {
            Request *request = taken[i];
            request->failed = !ok;
            if (!ok)
                *request->error = error;
            if (!ok || !request->batches) {
                sem_post(&request->served);
                continue;
            }
            pthread_mutex_lock(&team->posting);
            post(team, request);
            pthread_mutex_unlock(&team->posting);
        }
    }
    return NULL;
}

static bool build(Team *team, int ordinal, CudaBackend *founder, Error *error)
{
    arena_adopt(&team->arena, &founder->gpu.arena);
    take(&team->turns->builds);
    bool ok = stage_open(&team->stage, ordinal, founder, error);
    sem_post(&team->turns->builds);
    if (!ok)
        return false;
    team->is_serving = pthread_create(&team->server, NULL, serve, team) == 0;
    return team->is_serving ||
           error_set(error, STATUS_SYSTEM, "cannot start a thread; lower --jobs");
}

bool team_join(Team *team, int ordinal, CudaBackend *b, Error *error)
{
    pthread_mutex_lock(&team->joining);
    if (!team->is_built)
        team->has_failed = !build(team, ordinal, b, &team->failure);
    team->is_built = true;
    if (team->spare.count)
        b->memory = team->spare.items[--team->spare.count];
    pthread_mutex_unlock(&team->joining);
    if (team->has_failed)
        *error = team->failure;
    return !team->has_failed &&
           (b->memory || GPU_TRY(&b->gpu, error, cuMemAlloc, &b->memory, (size_t)b->map.end));
}

void team_leave(Team *team, CUdeviceptr memory)
{
    if (!memory)
        return;
    if (team->stage.map.end > MOST_KEPT_BYTES) {
        team->stage.gpu.cu.cuMemFree(memory);
        return;
    }
    pthread_mutex_lock(&team->joining);
    VEC_PUSH(&team->arena, team->spare, memory);
    pthread_mutex_unlock(&team->joining);
}

bool team_run(Team *team, Request *request)
{
    sem_init(&request->served, 0, 0);
    pthread_mutex_lock(&team->posting);
    post(team, request);
    pthread_mutex_unlock(&team->posting);
    pthread_cond_signal(&team->posted);
    take(&request->served);
    sem_destroy(&request->served);
    return !request->failed;
}

void team_free(Team *team)
{
    pthread_mutex_lock(&team->posting);
    team->is_closing = true;
    pthread_mutex_unlock(&team->posting);
    pthread_cond_signal(&team->posted);
    if (team->is_serving)
        pthread_join(team->server, NULL);
    Error ignored;
    if (team->stage.gpu.context)
        gpu_enter(&team->stage.gpu, &ignored);
    VEC_EACH (memory, team->spare)
        team->stage.gpu.cu.cuMemFree(*memory);
    stage_close(&team->stage);
    Arena arena = team->arena;
    arena_free(&arena);
}
