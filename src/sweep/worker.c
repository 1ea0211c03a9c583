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

/* A signal that comes just before the wait is noticed this much later. */
enum { WAIT_MILLISECONDS = 100 };

/* A thread, with the task that it has or last had. */
typedef struct {
    Background thread;
    Workshop *workshop;
    Arena arena;
    Task task;
} Hand;

typedef struct {
    Arena arena;
    Workshop workshop;
    VEC(Hand *) hands;
} Worker;

/* A task that was stopped gets no reply, so the sweep gives it out again when this process ends. */
static void do_task(void *context)
{
    Hand *hand = context;
    Task task = hand->task;
    Reply reply = {REPLY_DONE, .number = task.number};
    Error error;
    bool ok = task.kind == TASK_CHECK
                  ? check_trial(hand->workshop, &hand->arena, &task, &reply.demands, &error)
              : task.kind == TASK_TRAIN
                  ? trial_train(hand->workshop, &hand->arena, &task, &reply.end, &error)
                  : out_of_fold_write(hand->workshop, &hand->arena, &task, &reply.message, &error);
    if (!ok) {
        reply.status = (int)error.status;
        reply.message = error.message;
    }
    if (reply.status == STATUS_SYSTEM && !cuda_share_check(hand->workshop->gpus, &(Error){0}))
        signals_adopt(SIGTERM);
    if (!signals_caught())
        workshop_send(hand->workshop, &reply);
    arena_free(&hand->arena);
}

static Hand *free_hand(Worker *worker)
{
    VEC_EACH (hand, worker->hands)
        if (!background_busy(&(*hand)->thread))
            return *hand;
    Hand *hand = ARENA_NEW(&worker->arena, Hand);
    hand->workshop = &worker->workshop;
    VEC_PUSH(&worker->arena, worker->hands, hand);
    return hand;
}

static bool start_tasks(Worker *worker, const char *lines, Error *error)
{
    for (size_t length = 0; *lines; lines += length + 1) {
        length = strcspn(lines, "\n");
        Hand *hand = free_hand(worker);
        const Json *json = NULL;
        if (!json_parse(&hand->arena, lines, length, &json, error))
            return false;
        hand->task = task_from_json(&hand->arena, json);
        background_start(&hand->thread, do_task, hand);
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
        .workshop = {.options = options,
                     .gpus = cuda_share_open(),
                     .data = {PTHREAD_MUTEX_INITIALIZER, .loading = PTHREAD_MUTEX_INITIALIZER},
                     .crowds = {.lock = PTHREAD_MUTEX_INITIALIZER},
                     .channel = {.socket = CHILD_SOCKET},
                     .sending = PTHREAD_MUTEX_INITIALIZER,
                     .reading_config = PTHREAD_MUTEX_INITIALIZER}};
    Workshop *workshop = &worker.workshop;
    allow_many_files();
    bool ok = true;
    for (bool is_open = true; ok && is_open && !signals_caught();) {
        Arena scratch = {0};
        Text lines = {.arena = &scratch};
        poll(&(struct pollfd){CHILD_SOCKET, .events = POLLIN}, 1, WAIT_MILLISECONDS);
        is_open = channel_receive(&workshop->channel, &lines);
        ok = start_tasks(&worker, text_string(&lines), error);
        arena_free(&scratch);
    }
    signals_adopt(SIGTERM);
    *signal = signals_caught();
    VEC_EACH (hand, worker.hands) {
        background_wait(&(*hand)->thread);
        arena_free(&(*hand)->arena);
    }
    ok = ok && cuda_share_check(workshop->gpus, error);
    cuda_share_close(workshop->gpus);
    data_cache_empty(&workshop->data);
    arena_free(&workshop->crowds.arena);
    arena_free(&workshop->channel.arena);
    arena_free(&worker.arena);
    return ok;
}
