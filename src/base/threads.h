/* Work on several cores. Threads started here block asynchronous signals, so that handlers run on
 * the caller's. Nothing fails: where a thread cannot be had, the caller's does the work. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The cores that this process may use, given its affinity mask and cgroup quota. At least 1. */
int threads_available(void);

typedef struct ThreadPool ThreadPool;

/* `worker` is below pool_size(), and no two calls that overlap in time have the same one. */
typedef void PoolJob(void *context, int64_t item, int worker);

/* `threads` counts the caller's; 0 means threads_available(). */
ThreadPool *pool_open(int threads);
int pool_size(const ThreadPool *pool);
/* Calls `job` for each item from 0 to count - 1, in any order, and returns when all are done. It
 * costs about a microsecond. One thread at a time may call it, and not from within a job. */
void pool_for(ThreadPool *pool, int64_t count, PoolJob *job, void *context);
/* Accepts NULL. */
void pool_close(ThreadPool *pool);

/* One task on a thread of its own. Starts as {0}, and must not move until it has been waited for.
 */
typedef struct {
    void (*work)(void *context);
    void *context;
    pthread_t thread;
    bool started;
    _Atomic bool busy;
} Background;

/* First waits for the task before, if there is one. */
void background_start(Background *task, void (*work)(void *context), void *context);
/* Whether background_wait would have to wait. */
bool background_busy(const Background *task);
/* Returns at once if nothing was started. Afterwards the caller sees all that the task wrote. */
void background_wait(Background *task);
