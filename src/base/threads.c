#include "base/threads.h"

#include "base/arena.h"
#include "base/cgroup.h"
#include "base/clock.h"
#include "base/numbers.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* About what it costs to sleep and be woken, so that spinning at most doubles a wait's cost. */
static const double SPIN_SECONDS = 50e-6;

enum { CACHE_LINE = 64 };

/* A number that threads can wait on. */
typedef struct {
    _Atomic int64_t value;
    _Atomic int sleepers;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} Counter;

/* A worker starts on its own share of the items, the same from one call to the next, so that it
 * finds their data in its cache. Then it takes from the others. So the caller never waits for a
 * worker that the system has not yet given a core. */
typedef struct {
    _Atomic int64_t unclaimed; /* the last so many items before `end` */
    int64_t end;
    ThreadPool *pool;
    pthread_t thread;
    char apart[CACHE_LINE];
} Worker;

struct ThreadPool {
    Arena arena;
    Worker *workers; /* the first is the caller */
    int size;
    PoolJob *job;
    void *context;
    _Atomic bool closing;
    Counter calls;
    _Atomic int64_t unfinished;
    Counter finished_calls;
};

int threads_available(void)
{
    cpu_set_t mask;
    int64_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask)
                                                                  : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)max64(1, min64(cores, cgroup_limits("").cores));
}

static bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (int i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    bool started = pthread_create(thread, NULL, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static void counter_advance(Counter *counter)
{
    counter->value++;
    if (counter->sleepers > 0) {
        pthread_mutex_lock(&counter->mutex);
        pthread_mutex_unlock(&counter->mutex);
        pthread_cond_broadcast(&counter->changed);
    }
}

/* Waits until the value is past `seen`, and returns it. */
static int64_t counter_await(Counter *counter, int64_t seen)
{
    double deadline = clock_seconds() + SPIN_SECONDS;
    while (counter->value <= seen && clock_seconds() < deadline)
        continue;
    if (counter->value <= seen) {
        pthread_mutex_lock(&counter->mutex);
        counter->sleepers++;
        while (counter->value <= seen)
            pthread_cond_wait(&counter->changed, &counter->mutex);
        counter->sleepers--;
        pthread_mutex_unlock(&counter->mutex);
    }
    return counter->value;
}

/* The pool's job is read only while holding an item, when the caller cannot be changing it. */
static void pool_work(ThreadPool *pool, int self)
{
    int64_t done = 0;
    for (int i = 0; i < pool->size; i++) {
        Worker *owner = &pool->workers[(self + i) % pool->size];
        int64_t left = owner->unclaimed;
        while (left > 0) {
            if (!atomic_compare_exchange_weak(&owner->unclaimed, &left, left - 1))
                continue;
            pool->job(pool->context, owner->end - left, self);
            done++;
            left = owner->unclaimed;
        }
    }
    if (done > 0 && atomic_fetch_sub(&pool->unfinished, done) == done)
        counter_advance(&pool->finished_calls);
}

static void *worker_main(void *argument)
{
    Worker *worker = argument;
    ThreadPool *pool = worker->pool;
    for (int64_t seen = 0;;) {
        seen = counter_await(&pool->calls, seen);
        if (pool->closing)
            return NULL;
        pool_work(pool, (int)(worker - pool->workers));
    }
}

ThreadPool *pool_open(int threads)
{
    if (threads <= 0)
        threads = threads_available();
    Arena arena = {0};
    ThreadPool *pool = ARENA_NEW(&arena, ThreadPool);
    pool->workers = ARENA_ARRAY(&arena, Worker, threads);
    pool->arena = arena;
    pool->calls = pool->finished_calls =
        (Counter){.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    for (pool->size = 1; pool->size < threads; pool->size++) {
        Worker *worker = &pool->workers[pool->size];
        worker->pool = pool;
        if (!thread_start(&worker->thread, worker_main, worker))
            break;
    }
    return pool;
}

int pool_size(const ThreadPool *pool)
{
    return pool->size;
}

void pool_for(ThreadPool *pool, int64_t count, PoolJob *job, void *context)
{
    if (count <= 1 || pool->size == 1) {
        for (int64_t item = 0; item < count; item++)
            job(context, item, 0);
        return;
    }
    int64_t finished = pool->finished_calls.value;
    pool->job = job;
    pool->context = context;
    pool->unfinished = count;
    for (int64_t i = 0, start = 0; i < pool->size; i++) {
        int64_t end = ceil_div(count * (i + 1), pool->size);
        pool->workers[i].end = end;
        pool->workers[i].unclaimed = end - start;
        start = end;
    }
    counter_advance(&pool->calls);
    pool_work(pool, 0);
    counter_await(&pool->finished_calls, finished);
}

void pool_close(ThreadPool *pool)
{
    if (!pool)
        return;
    pool->closing = true;
    counter_advance(&pool->calls);
    for (int i = 1; i < pool->size; i++)
        pthread_join(pool->workers[i].thread, NULL);
    Arena arena = pool->arena;
    arena_free(&arena);
}

static void *background_main(void *argument)
{
    Background *task = argument;
    task->work(task->context);
    task->busy = false;
    return NULL;
}

void background_start(Background *task, void (*work)(void *context), void *context)
{
    background_wait(task);
    task->work = work;
    task->context = context;
    task->busy = true;
    task->started = thread_start(&task->thread, background_main, task);
    if (!task->started)
        background_main(task);
}

bool background_busy(const Background *task)
{
    return task->busy;
}

void background_wait(Background *task)
{
    if (task->started)
        pthread_join(task->thread, NULL);
    task->started = false;
}
