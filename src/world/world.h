/* The processes of a data-parallel job. A single process has no World: every call here takes NULL
 * for a world of one, and then does nothing.
 *
 * All ranks make the same calls in the same order, from the thread that joined. A rank that fails
 * goes straight to world_leave, and the others' next fallible call fails with its error. No call
 * waits for ever: see WorldOptions.abandon. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <stdint.h>

typedef struct World World;

typedef struct {
    /* Called, on another thread, when this rank has waited too long for the others. A collective
     * cannot be called off, so it must end the process. */
    void (*abandon)(const Error *error);
} WorldOptions;

/* The processes that mpirun or srun has started, going by the environment; else 1. */
int world_launched(void);
/* Sets `world` to NULL for a single process, without opening any library. */
bool world_join(Arena *arena, WorldOptions options, World **world, Error *error);
/* Whether every rank has succeeded. If not, all then have the error of the first that failed. */
bool world_leave(World *world, bool ok, Error *error);
/* Returns once every rank has called it. A launcher may kill the job as soon as one rank exits, so
 * all output comes before. */
void world_close(World *world);

int world_size(const World *world);
int world_rank(const World *world);
/* Whether this is the rank that prints and writes. */
bool world_leads(const World *world);
/* Among the ranks on this machine. */
int world_local_rank(const World *world);
/* This rank's share of the cores that the ranks on this machine may use. */
int world_threads(const World *world);

enum { WORLD_MOST_AGREED = 3 };

/* Replaces each value with its largest on any rank. `count` may be 0, to learn of failures. */
bool world_agree(World *world, double *values, int count, Error *error);
bool world_sum(World *world, double *values, int count, Error *error);
/* Give every rank the leader's bytes, or a copy of its text. */
bool world_broadcast(World *world, void *bytes, int64_t size, Error *error);
bool world_broadcast_text(World *world, Arena *arena, const char **text, Error *error);
/* `texts` has an item for each rank. Scattering gives each rank its own item of the leader's array,
 * and gathering gives the leader each rank's own item. */
bool world_scatter_texts(World *world, Arena *arena, const char **texts, Error *error);
bool world_gather_texts(World *world, Arena *arena, const char **texts, Error *error);

/* For the inside of a training step, which begins with a world_agree and cannot fail after it. */
void world_sum_floats(World *world, float *values, int64_t count);
/* Put the deadline on some other wait for the ranks, such as one for a GPU's collectives. */
void world_begin_wait(World *world);
void world_end_wait(World *world);
