/* A sweep's workers: processes that each train many trials at once. There is one for each GPU, or
 * under mpirun or srun, one for each rank. The leading rank gives out all the tasks, and the others
 * only pass messages on. A worker is started when it is first sent a task, and is started again if
 * it dies. */
#pragma once

#include "sweep/child.h"
#include "sweep/snapshot.h"
#include "sweep/task.h"
#include "world/world.h"

/* The command that a worker runs. */
#define WORKER_COMMAND "sweep-worker"

enum { MOST_WORKERS = 1024 };

/* Starts as {.world = ..., .size = world_size(world)}. Without ranks, `size` may be
 * raised at any time. */
typedef struct {
    World *world;
    ConfigSnapshot config;
    int size;

    Child children[MOST_WORKERS];
    Arena arena;
    Text *outgoing; /* for each worker; or NULL */
} WorkerSet;

typedef struct {
    int worker;
    Reply reply;
} Message;

typedef VEC(Message) Messages;

/* Every rank calls it first, to get the leader's config. */
bool worker_set_share_config(WorkerSet *workers, Arena *arena, Error *error);
void worker_set_assign(WorkerSet *workers, int worker, const Task *task);
/* Sends what was assigned, and waits a moment for replies. After a signal on any rank, it tells the
 * workers to save their trials and exit. */
bool worker_set_exchange(WorkerSet *workers, Arena *arena, Messages *messages, Error *error);
/* All that a rank does if it does not lead. It returns when the leader dismisses the workers. */
bool worker_set_serve(WorkerSet *workers, Error *error);
bool worker_set_dismiss(WorkerSet *workers, Error *error);
/* Stops this rank's workers, and waits for them. */
void worker_set_close(WorkerSet *workers);
