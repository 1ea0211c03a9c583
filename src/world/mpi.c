/* Open MPI, opened at run time, so that a single process neither needs it nor pays for it. */
#include "world/transport.h"

#include "base/cgroup.h"
#include "base/numbers.h"
#include "world/cores.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>
#include <string.h>

#define MPI_FUNCTIONS(F)                                                                           \
    F(MPI_Init_thread)                                                                             \
    F(MPI_Finalize)                                                                                \
    F(MPI_Comm_size)                                                                               \
    F(MPI_Comm_rank) F(MPI_Comm_dup) F(MPI_Comm_split_type) F(MPI_Allreduce) F(MPI_Bcast)

#define MEMBER(name) __typeof__(name) *name;

struct Transport {
    MPI_FUNCTIONS(MEMBER)
    /* Open MPI's constants are the addresses of its variables. */
    MPI_Comm everyone;
    MPI_Info no_info;
    MPI_Datatype bytes, floats, doubles;
    MPI_Op sum, largest;

    MPI_Comm gradients;
};

static bool open_library(Transport *t, Error *error)
{
#define SYMBOL(name) {#name, offsetof(Transport, name)},
    static const struct {
        const char *name;
        size_t offset;
    } symbols[] = {{"ompi_mpi_comm_world", offsetof(Transport, everyone)},
                   {"ompi_mpi_info_null", offsetof(Transport, no_info)},
                   {"ompi_mpi_byte", offsetof(Transport, bytes)},
                   {"ompi_mpi_float", offsetof(Transport, floats)},
                   {"ompi_mpi_double", offsetof(Transport, doubles)},
                   {"ompi_mpi_op_sum", offsetof(Transport, sum)},
                   {"ompi_mpi_op_max", offsetof(Transport, largest)},
                   MPI_FUNCTIONS(SYMBOL)};
#undef SYMBOL
    static const char file[] = "libmpi.so.40";
    /* Globally, since its plug-ins look for its symbols there. */
    void *library = dlopen(file, RTLD_LAZY | RTLD_GLOBAL);
    for (int i = 0; i < COUNT_OF(symbols); i++) {
        void *address = library ? dlsym(library, symbols[i].name) : NULL;
        if (!address)
            return error_set(error, STATUS_SYSTEM,
                             "several processes need Open MPI's %s, which was not found; install "
                             "it, or add its folder to LD_LIBRARY_PATH",
                             file);
        memcpy((char *)t + symbols[i].offset, &address, sizeof address);
    }
    return true;
}

static int share_cores(Transport *t, MPI_Comm machine)
{
    float flags[MOST_CORES];
    float users[MOST_CORES];
    int ranks = 1;
    cores_allowed(flags);
    t->MPI_Comm_size(machine, &ranks);
    t->MPI_Allreduce(flags, users, MOST_CORES, t->floats, t->sum, machine);
    return cores_share(flags, users, cgroup_limits("").cores, ranks);
}

bool transport_open(Arena *arena, Transport **transport, Place *place, Error *error)
{
    Transport *t = ARENA_NEW(arena, Transport);
    if (!open_library(t, error))
        return false;
    int provided = 0;
    if (t->MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS)
        return error_set(error, STATUS_SYSTEM, "Open MPI cannot start");
    /* Only this thread calls MPI, but others run beside it. */
    if (provided < MPI_THREAD_FUNNELED)
        return error_set(error, STATUS_SYSTEM,
                         "Open MPI allows a process only one thread, and nntrain needs "
                         "MPI_THREAD_FUNNELED; use a build of it with threads");
    MPI_Comm machine = NULL;
    t->MPI_Comm_dup(t->everyone, &t->gradients);
    t->MPI_Comm_split_type(t->everyone, MPI_COMM_TYPE_SHARED, 0, t->no_info, &machine);
    t->MPI_Comm_size(t->everyone, &place->size);
    t->MPI_Comm_rank(t->everyone, &place->rank);
    place->threads = share_cores(t, machine);
    t->MPI_Comm_rank(machine, &place->local_rank);
    *transport = t;
    return true;
}

void transport_combine(Transport *t, Combine how, void *values, int count)
{
    bool floats = how == COMBINE_SUM_FLOATS;
    t->MPI_Allreduce(MPI_IN_PLACE, values, count, floats ? t->floats : t->doubles,
                     how == COMBINE_LARGEST ? t->largest : t->sum,
                     floats ? t->gradients : t->everyone);
}

void transport_broadcast(Transport *t, void *bytes, int size, int from)
{
    t->MPI_Bcast(bytes, size, t->bytes, from, t->everyone);
}

void transport_close(Transport *t)
{
    t->MPI_Finalize();
}
