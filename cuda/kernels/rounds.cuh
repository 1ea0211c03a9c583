/* The kernels that begin and end a round of replicas, and each graph in it. The first two have
 * a block for each replica. They read and write the host's mailboxes directly: a copy for each of
 * hundreds of replicas would take longer than the round. */
#pragma once

#include "kernels/describe.cuh"
#include "kernels/roster.h"

/* The part of a replica's memory that its mailbox holds a copy of. */
DEVICE uint64_t *header_words(char *memory)
{
    return (uint64_t *)&((RunState *)memory)->progress;
}

/* Enters each replica in the roster, and copies its header from its mailbox. Graphs are made for a
 * few widths only, so the blocks past the last mailbox enter replicas that have no batches. */
extern "C" __global__ void begin_round(Roster *roster, char *first, int words, int count)
{
    int index = blockIdx.x;
    Replica *mailbox = mailbox_at({first, words, count}, index);
    Replica replica = index < count ? *mailbox : Replica{};
    if (threadIdx.x == 0)
        roster->replicas[index] = replica;
    for (int i = threadIdx.x; index < count && i < words; i += MAILBOX_THREADS)
        header_words(replica.memory)[i] = ((const uint64_t *)(mailbox + 1))[i];
}

/* Copies each replica's header, with its meters, back to its mailbox. */
extern "C" __global__ void end_round(Roster *roster, char *first, int words, int count)
{
    Replica *mailbox = mailbox_at({first, words, count}, blockIdx.x);
    const uint64_t *from = header_words(roster->replicas[blockIdx.x].memory);
    for (int i = threadIdx.x; i < words; i += MAILBOX_THREADS)
        ((uint64_t *)(mailbox + 1))[i] = from[i];
}

/* The first kernel of every graph. It also says which replicas take part in each batch. */
extern "C" __global__ void describe_frames(Roster *roster, int count)
{
    Replica *replica = &roster->replicas[blockIdx.y];
    int own = replica->batches < count ? (int)replica->batches : count;
    if (blockIdx.x < count && threadIdx.x == 0)
        roster->memories[blockIdx.x][blockIdx.y] = blockIdx.x < own ? replica->memory : nullptr;
    if (own && describe_batches((RunState *)replica->memory, count, own))
        replica->batches -= own;
}
