#include "sweep/dispatch.h"

#include "base/numbers.h"
#include "train/run_dir.h"
#include "train/signals.h"

#include <string.h>

/* Nothing says which of its tasks killed a worker. So after each death, fewer of those tasks run
 * together, and one is blamed only when it has died three times with no other beside it. */
enum { SHRINKAGE = 4, LONE_DEATHS = 3 };

enum { NO_WORKER = -1 };

typedef struct {
    int worker;       /* that is running it */
    double load;      /* the share of that worker which it takes */
    int most_at_once; /* tasks in its worker, itself included; 0 for no limit */
    int lone_deaths;
} Assignment;

typedef struct {
    double load;
    int running;
} WorkerLoad;

typedef struct {
    WorkerSet *workers;
    const Workload *workload;
    Assignment *assignments;
    WorkerLoad *loads;
    int *waiting; /* a stack, with the next task on top */
    int waiting_count, running;
    int locked; /* the task that was last found locked, or -1 */
    bool is_halted;
} Dispatch;

static int idlest_worker(const Dispatch *d)
{
    int idlest = 0;
    for (int i = 1; i < d->workload->workers; i++)
        idlest = d->loads[i].load < d->loads[idlest].load ? i : idlest;
    return idlest;
}

/* A trial of a sweep that was just killed may still be saving. */
static bool must_wait(Dispatch *d, const Task *task)
{
    if (task->kind != TASK_TRAIN || !run_dir_is_locked(task->folder))
        return false;
    if (d->locked != task->number)
        sink_note(d->workload->sink, "waiting for the lock on %s", task->folder);
    d->locked = task->number;
    return true;
}

static bool start_next(Dispatch *d, Arena *arena)
{
    const Workload *workload = d->workload;
    int index = d->waiting[d->waiting_count - 1];
    Assignment *assignment = &d->assignments[index];
    int at_once = 1;
    Task task = workload->describe(workload->context, arena, index, &at_once);
    task.number = index;
    double load = 1.0 / (double)(assignment->most_at_once ? min64(at_once, assignment->most_at_once)
                                                          : at_once);
    int worker = idlest_worker(d);
    WorkerLoad *busy = &d->loads[worker];
    if ((busy->running && busy->load + load > 1 + 1e-6) || must_wait(d, &task))
        return false;
    worker_set_assign(d->workers, worker, &task);
    assignment->worker = worker;
    assignment->load = load;
    *busy = (WorkerLoad){busy->load + load, busy->running + 1};
    d->waiting_count--;
    d->running++;
    return true;
}

static void release(Dispatch *d, int index)
{
    Assignment *assignment = &d->assignments[index];
    WorkerLoad *busy = &d->loads[assignment->worker];
    busy->running--;
    busy->load = busy->running ? busy->load - assignment->load : 0;
    assignment->worker = NO_WORKER;
    d->running--;
}

static const char *cause_of_death(Arena *arena, const Reply *death)
{
    const char *said = death->message;
    said += strncmp(said, "nntrain: ", strlen("nntrain: ")) == 0 ? strlen("nntrain: ") : 0;
    if (*said)
        return arena_substring(arena, said, strcspn(said, "\n"));
    return death->status > 128 ? strsignal(death->status - 128)
                               : arena_format(arena, "exit code %d", death->status);
}

static void recover(Dispatch *d, Arena *arena, const Message *death)
{
    const Workload *workload = d->workload;
    int lost = d->loads[death->worker].running;
    const char *cause = cause_of_death(arena, &death->reply);
    int waited = d->waiting_count;
    for (int index = workload->count - 1; index >= 0; index--) {
        Assignment *assignment = &d->assignments[index];
        if (assignment->worker != death->worker)
            continue;
        release(d, index);
        assignment->most_at_once = (int)max64(1, lost / SHRINKAGE);
        assignment->lone_deaths += lost == 1 && !signals_caught();
        Reply failure = {REPLY_DONE, index, STATUS_SYSTEM, .end = "",
                         .message = arena_format(arena, "its process keeps dying: %s", cause)};
        if (assignment->lone_deaths < LONE_DEATHS)
            d->waiting[d->waiting_count++] = index;
        else
            d->is_halted |= !workload->hear(workload->context, index, &failure);
    }
    if (d->waiting_count > waited && !signals_caught())
        sink_warn(workload->sink,
                  "a worker process died (%s), so its trials go on from their checkpoints", cause);
}

static bool may_start(const Dispatch *d)
{
    return d->waiting_count && !d->is_halted && !signals_caught();
}

static bool take_turn(Dispatch *d, Arena *arena, Error *error)
{
    const Workload *workload = d->workload;
    int most = workload->most_running ? workload->most_running : workload->count;
    while (may_start(d) && d->running < most && start_next(d, arena))
        continue;
    Messages messages;
    if (!worker_set_exchange(d->workers, arena, &messages, error))
        return false;
    VEC_EACH (message, messages) {
        const Reply *reply = &message->reply;
        if (reply->kind == REPLY_DONE)
            release(d, reply->number);
        if (reply->kind != REPLY_DIED)
            d->is_halted |= !workload->hear(workload->context, reply->number, reply);
        else if (message->worker < workload->workers)
            recover(d, arena, message);
    }
    if (workload->tick)
        workload->tick(workload->context, d->running);
    return true;
}

bool dispatch_run(WorkerSet *workers, const Workload *workload, Error *error)
{
    Arena arena = {0};
    Dispatch d = {workers,
                  workload,
                  ARENA_ARRAY(&arena, Assignment, workload->count),
                  ARENA_ARRAY(&arena, WorkerLoad, workload->workers),
                  ARENA_ARRAY(&arena, int, workload->count),
                  .locked = -1};
    for (int index = workload->count - 1; index >= 0; index--) {
        d.assignments[index].worker = NO_WORKER;
        d.waiting[d.waiting_count++] = index;
    }
    bool ok = true;
    while (ok && (d.running || may_start(&d))) {
        Arena scratch = {0};
        ok = take_turn(&d, &scratch, error);
        arena_free(&scratch);
    }
    arena_free(&arena);
    return ok;
}
