/* What the shared back ends of a process have in common: the GPUs, the data on them, and the
 * groups. All of it may be used from any thread. */
#pragma once

#include "backend/sharing.h"
#include "shared/group.h"

/* A GPU, as it is for one precision and engine. */
typedef struct {
    int ordinal;
    Precision precision;
    Engine engine;
    Gpu gpu;
    bool is_open;
    Error problem;                 /* if it is not */
    int64_t free_bytes;            /* when it was opened */
    _Atomic unsigned streams_lent; /* so far, to replicas, which get its streams in rotation */
} Card;

/* Opens it on first need. */
Card *share_card(CudaShare *share, int ordinal, Precision precision, Engine engine);
/* See Turns. */
pthread_rwlock_t *share_quiet(CudaShare *share);

/* Keeps some shared data, or a group, alive for the back ends that hold it. Starts as NULL. */
typedef struct Lease Lease;

/* Opens a feed that has been laid out whole, on the copy of its data that others use too. */
bool share_data(CudaShare *share, int ordinal, Feed *feed, Lease **lease, Error *error);
/* The group of that key, which may have yet to be joined by anyone. */
ReplicaGroup *share_group(CudaShare *share, int ordinal, uint64_t key, Lease **lease);
void share_release(CudaShare *share, Lease *lease);
/* Frees the groups that have no members, but for the latest few. */
void share_trim(CudaShare *share, int kept);
