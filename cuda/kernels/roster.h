/* Replicas are models with the same kernels, each with its own memory, that one launch runs
 * together. blockIdx.y picks the replica. A round is some batches of some replicas. This file has
 * what the host and the kernels both know about a round. */
#pragma once

#include "kernels/run_state.h"

enum { MAX_REPLICAS = 256, MAILBOX_THREADS = 64 };

typedef struct {
    char *memory;
    int64_t batches; /* that it has yet to run in this round */
} Replica;

/* In device memory. Kernels are given its address in place of a model's. */
typedef struct {
    /* For each batch of the graph that is running: the replica's memory, or NULL if it sits out. */
    char *memories[MAX_FRAMES][MAX_REPLICAS];
    Replica replicas[MAX_REPLICAS];
} Roster;

/* In pinned host memory, one after another. A mailbox is a Replica, and then `words` of 8 bytes: a
 * copy of its memory from RunState.progress on. */
typedef struct {
    char *first;
    int words;
    int count; /* of those that are in use */
} Mailboxes;

PORTABLE Replica *mailbox_at(Mailboxes mailboxes, int index)
{
    return (Replica *)(mailboxes.first +
                       index * (sizeof(Replica) + mailboxes.words * sizeof(uint64_t)));
}
