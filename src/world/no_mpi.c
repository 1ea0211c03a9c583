/* Linked in place of mpi.c when the build found no Open MPI. */
#include "world/transport.h"

#define UNUSED __attribute__((unused))

bool transport_open(UNUSED Arena *arena, UNUSED Transport **transport, UNUSED Place *place,
                    Error *error)
{
    return error_set(error, STATUS_SYSTEM,
                     "this build cannot train with several processes; install Open MPI "
                     "(libopenmpi-dev), and run make again");
}

void transport_combine(UNUSED Transport *transport, UNUSED Combine how, UNUSED void *values,
                       UNUSED int count)
{
    BUG("there is no transport");
}

void transport_broadcast(UNUSED Transport *transport, UNUSED void *bytes, UNUSED int size,
                         UNUSED int from)
{
    BUG("there is no transport");
}

void transport_close(UNUSED Transport *transport)
{
    BUG("there is no transport");
}
