/* A group is the replicas that have the same kernels, with the one copy of those and of their
 * graphs.
 *
 * Each replica's thread posts a request and sleeps. The group's own thread serves all the requests
 * for one routine in a round, and then those that have come meanwhile. So nobody waits for a
 * replica that is busy on the host, and no replica's results depend on who else is in its round. */
#pragma once

#include "shared/round.h"

typedef struct ReplicaGroup ReplicaGroup;

/* How the models of a process take turns. A search over a layer's width makes many groups at once,
 * so the semaphores let only some of them build, or run a round, at a time. */
typedef struct {
    /* Held for reading by whoever runs or captures kernels. Held for writing by whoever needs the
     * GPU to itself: to time kernels, to run some that tolerate no others, or to close a
     * library. */
    pthread_rwlock_t quiet;
    sem_t builds; /* a build compiles on several cores, and takes much memory */
    sem_t rounds; /* a round keeps a core busy as it waits for the GPU */
} Turns;

/* Whether a model that has been planned can be a replica. */
bool group_admits(const CudaBackend *b);
/* Equal for models that can be in one group. */
uint64_t group_key(const CudaBackend *b);

ReplicaGroup *group_new(Turns *turns);
/* Gives the model its memory. The first to join builds the kernels, and leaves its plans to the
 * group. */
bool group_join(ReplicaGroup *group, int ordinal, CudaBackend *b, Error *error);
void group_leave(ReplicaGroup *group, CUdeviceptr memory);
/* Returns when the request's batches have been run. */
bool group_run(ReplicaGroup *group, Request *request);
void group_free(ReplicaGroup *group);
