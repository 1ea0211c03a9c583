/* How many trials of each size a worker can run at once. Most trials of a sweep have one of a few
 * sizes, so each size is measured only once. */
#pragma once

#include "base/table.h"
#include "train/device.h"

#include <pthread.h>

/* Starts as {.lock = PTHREAD_MUTEX_INITIALIZER}, and must not move. */
typedef struct {
    pthread_mutex_t lock;
    Arena arena;
    Table sizes; /* gives a place in `known` */
    VEC(Capacity) known;
} CapacityCache;

/* Refuses a job that does not fit even alone. It closes the device, which has been finished, so
 * that no two measurements hold memory at once. For the CPU, the capacity's `best` is left to the
 * caller. */
bool capacity_measure(CapacityCache *cache, Device *device, const Job *job, Capacity *capacity,
                      Error *error);
