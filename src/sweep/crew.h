/* A sweep's workers: processes that each train many trials at once. There is one for each GPU, or
 * under mpirun or srun, one for each rank. The leading rank gives out all the tasks, and the others
 * only pass messages on. A worker starts when it is first sent a task, and again after it has died.
 */
#pragma once

#include "sweep/child.h"
#include "sweep/task.h"
#include "world/world.h"

/* The command that a worker runs. */
#define CREW_COMMAND "sweep-worker"

enum { CREW_MOST = 1024 };

/* Starts as {.world = ..., .config = ..., .size = world_size(world)}. Without ranks, `size` may be
 * raised at any time. */
typedef struct {
    World *world;
    const char *config;
    int size;

    Child children[CREW_MOST];
    Arena arena;
    Text *outgoing; /* for each worker; or NULL */
} Crew;

typedef struct {
    int worker;
    Reply reply;
} Letter;

typedef VEC(Letter) Letters;

void crew_assign(Crew *crew, int worker, const Task *task);
/* Sends what was assigned, and waits a moment for replies. After a signal on any rank, it tells the
 * workers to save their trials and exit. */
bool crew_exchange(Crew *crew, Arena *arena, Letters *letters, Error *error);
/* The whole part of a rank that does not lead. It returns when the leader calls crew_dismiss. */
bool crew_serve(Crew *crew, Error *error);
bool crew_dismiss(Crew *crew, Error *error);
/* Stops this rank's workers, and waits for them. */
void crew_close(Crew *crew);
