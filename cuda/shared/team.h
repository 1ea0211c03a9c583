/* A team is the replicas that have the same kernels, with the one copy of those and of their
 * graphs.
 *
 * Each replica's thread posts a request and sleeps. The team's own thread serves all the requests
 * for one routine in a round, and then those that have come meanwhile. So nobody waits for a
 * replica that is busy on the host, and no replica's results depend on who else is in its round. */
#pragma once

#include "shared/round.h"

typedef struct Team Team;

/* Whether a model that has been planned can be a replica. */
bool team_admits(const CudaBackend *b);
/* Equal for models that can be in one team. */
uint64_t team_key(const CudaBackend *b);

/* Rounds hold `quiet` for reading. */
Team *team_new(pthread_rwlock_t *quiet);
/* Gives the model its memory. The first to join builds the kernels, and leaves its plans to the
 * team.
 */
bool team_join(Team *team, int ordinal, CudaBackend *b, Error *error);
void team_leave(Team *team, CUdeviceptr memory);
/* Returns when the request's batches have been run. */
bool team_run(Team *team, Request *request);
void team_free(Team *team);
