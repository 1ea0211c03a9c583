/* The few blocking collectives that a World is made of. For this folder alone. One that fails ends
 * the job, as MPI does by default. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct Transport Transport;

typedef struct {
    int size, rank;
    int local_rank, threads; /* on this machine */
} Place;

typedef enum {
    COMBINE_LARGEST,    /* of doubles */
    COMBINE_SUM,        /* of doubles */
    COMBINE_SUM_FLOATS, /* on a channel of its own, so that it is never taken for one of those */
} Combine;

bool transport_open(Arena *arena, Transport **transport, Place *place, Error *error);
void transport_combine(Transport *transport, Combine how, void *values, int count);
void transport_broadcast(Transport *transport, void *bytes, int size, int from);
void transport_close(Transport *transport);
