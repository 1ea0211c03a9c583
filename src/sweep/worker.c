#include "sweep/worker.h"

#include "sweep/check.h"
#include "sweep/child.h"
#include "sweep/out_of_fold.h"
#include "sweep/trial.h"
#include "train/signals.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* A signal that comes just before the wait is noticed this much later. */
enum { WAIT_MILLISECONDS = 100 };

/* A thread, with the task that it has or last had. */
typedef struct {
    Background background;
    WorkerContext *shared;
    Arena arena;
    Task task;
} TaskThread;

typedef struct {
    Arena arena;
    WorkerContext shared;
    VEC(TaskThread *) threads;
} Worker;

static bool attempt(WorkerContext *shared, Arena *arena, const Task *task, Reply *reply,
                    Error *error)
{
    switch (task->kind) {
    case TASK_TRAIN:
        return trial_train(shared, arena, task, &reply->end, error);
    case TASK_OUT_OF_FOLD:
        return out_of_fold_write(shared, arena, task, &reply->message, error);
    default:
        return check_trial(shared, arena, task, &reply->demands, error);
    }
}

/* A task that was stopped gets no reply, so the sweep gives it out again when this process ends. */
static void do_task(void *context)
{
    TaskThread *thread = context;
    Task task = thread->task;
    Reply reply = {REPLY_DONE, .number = task.number};
    Error error;
    if (!attempt(thread->shared, &thread->arena, &task, &reply, &error)) {
        reply.status = (int)error.status;
        reply.message = error.message;
    }
    if (reply.status == STATUS_SYSTEM && !cuda_share_check(thread->shared->gpus, &(Error){0}))
        signals_adopt(SIGTERM);
    /* The reply brings the next task, so this one's memory is given back first. */
    Arena outbox = {0};
    const char *line = reply_to_line(&outbox, &reply);
    arena_free(&thread->arena);
    if (!signals_caught())
        worker_send_line(thread->shared, line);
    arena_free(&outbox);
}

static TaskThread *idle_thread(Worker *worker)
{
    VEC_EACH (thread, worker->threads)
        if (!background_busy(&(*thread)->background))
            return *thread;
    TaskThread *thread = ARENA_NEW(&worker->arena, TaskThread);
    thread->shared = &worker->shared;
    VEC_PUSH(&worker->arena, worker->threads, thread);
    return thread;
}

static bool start_tasks(Worker *worker, const char *lines, Error *error)
{
    for (size_t length = 0; *lines; lines += length + 1) {
        length = strcspn(lines, "\n");
        TaskThread *thread = idle_thread(worker);
        const Json *json = NULL;
        if (!json_parse(&thread->arena, lines, length, &json, error))
            return false;
        thread->task = task_from_json(&thread->arena, json);
        background_start(&thread->background, do_task, thread);
    }
    return true;
}

/* Each trial keeps a few files open, and the usual limit is for programs that call select. */
static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

bool worker_run(WorkerOptions options, int *signal, Error *error)
{
    Worker worker = {
        .shared = {.options = options,
                   .gpus = cuda_share_open(),
                   .data = {PTHREAD_MUTEX_INITIALIZER, .loading = PTHREAD_MUTEX_INITIALIZER},
                   .capacities = {.lock = PTHREAD_MUTEX_INITIALIZER},
                   .channel = {.socket = CHILD_SOCKET},
                   .sending = PTHREAD_MUTEX_INITIALIZER}};
    WorkerContext *shared = &worker.shared;
    allow_many_files();
    bool ok = file_read_descriptor(&worker.arena, STDIN_FILENO, "stdin", FILE_NO_LIMIT,
                                   &shared->config, error);
    for (bool is_open = true; ok && is_open && !signals_caught();) {
        Arena scratch = {0};
        Text lines = {.arena = &scratch};
        poll(&(struct pollfd){CHILD_SOCKET, .events = POLLIN}, 1, WAIT_MILLISECONDS);
        is_open = channel_receive(&shared->channel, &lines);
        ok = start_tasks(&worker, text_string(&lines), error);
        arena_free(&scratch);
    }
    signals_adopt(SIGTERM);
    *signal = signals_caught();
    VEC_EACH (thread, worker.threads) {
        background_wait(&(*thread)->background);
        arena_free(&(*thread)->arena);
    }
    ok = ok && cuda_share_check(shared->gpus, error);
    cuda_share_close(shared->gpus);
    data_cache_empty(&shared->data);
    arena_free(&shared->capacities.arena);
    arena_free(&shared->channel.arena);
    arena_free(&worker.arena);
    return ok;
}
