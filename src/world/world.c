#include "world/world.h"

#include "base/numbers.h"
#include "base/threads.h"
#include "world/transport.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DEFAULT_TIMEOUT_SECONDS = 300,
    FAILED_TIMEOUT_SECONDS = 10,
    TICKS_PER_SECOND = 20,
    MOST_BROADCAST_BYTES = 1 << 30,
};

struct World {
    WorldOptions options;
    Transport *transport;
    Place place;
    bool failed; /* the ranks have agreed that one of them has, and `failure` is its error */
    Error failure;

    Background watchdog;
    _Atomic bool closing;
    _Atomic uint64_t waits;         /* begun plus ended: odd during one */
    _Atomic int timeout;            /* seconds */
    const Error *_Atomic own_error; /* what to abandon the job with, if this rank has failed */
};

/* Counts its own ticks and not the clock's, so that a job that is suspended whole can go on. */
static void watch(void *context)
{
    World *world = context;
    uint64_t seen = 0;
    for (int64_t ticks = 0; !world->closing; usleep(1000000 / TICKS_PER_SECOND)) {
        uint64_t waits = world->waits;
        ticks = waits == seen && waits % 2 ? ticks + 1 : 0;
        seen = waits;
        if (ticks < (int64_t)world->timeout * TICKS_PER_SECOND)
            continue;
        Error error;
        error_fill(&error, STATUS_SYSTEM,
                   "another rank has not answered for %d s, so it is taken for dead; continue with "
                   "--resume, and raise NNTRAIN_RANK_TIMEOUT if it was only slow",
                   world->timeout);
        world->options.abandon(world->own_error ? world->own_error : &error);
    }
}

void world_begin_wait(World *world)
{
    if (world)
        world->waits++;
}

void world_end_wait(World *world)
{
    if (world)
        world->waits++;
}

/* 0 unless the text is a whole number from 1 up. */
static int positive_number(const char *text)
{
    char *end = NULL;
    long number = strtol(text, &end, 10);
    return *end || number < 1 || number > INT_MAX ? 0 : (int)number;
}

static bool has_terminal(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    return terminal >= 0 && close(terminal) == 0;
}

/* The shell that `salloc` or `srun --pty` gives is itself a step of many tasks, but what is typed
 * into it runs once. srun gives no other task a terminal. */
static bool is_in_slurm_shell(void)
{
    static const char interactive_step[] = "4294967290";
    const char *task = getenv("SLURM_TASK_PID");
    const char *step = getenv("SLURM_STEP_ID");
    return task && positive_number(task) != getpid() &&
           ((step && strcmp(step, interactive_step) == 0) || has_terminal());
}

int world_launched(void)
{
    /* mpirun may itself run within a Slurm step, so it is asked first. */
    const char *count = getenv("OMPI_COMM_WORLD_SIZE");
    if (!count && is_in_slurm_shell())
        return 1;
    if (!count)
        count = getenv("PMI_SIZE");
    /* SLURM_NTASKS would not do: a batch script, which is one process, has it too. */
    if (!count && getenv("SLURM_TASK_PID"))
        count = getenv("SLURM_STEP_NUM_TASKS");
    return count ? (int)max64(1, positive_number(count)) : 1;
}

static void stop_watching(World *world)
{
    world->closing = true;
    background_wait(&world->watchdog);
}

bool world_join(Arena *arena, WorldOptions options, World **joined, Error *error)
{
    *joined = NULL;
    int launched = world_launched();
    if (launched == 1)
        return true;
    World *world = ARENA_NEW(arena, World);
    const char *timeout = getenv("NNTRAIN_RANK_TIMEOUT");
    world->options = options;
    world->timeout = timeout ? positive_number(timeout) : DEFAULT_TIMEOUT_SECONDS;
    if (!world->timeout)
        return error_set(error, STATUS_INPUT,
                         "NNTRAIN_RANK_TIMEOUT must be a whole number of seconds, but is '%s'",
                         timeout);
    background_start(&world->watchdog, watch, world);
    world_begin_wait(world);
    bool ok = transport_open(arena, &world->transport, &world->place, error);
    world_end_wait(world);
    if (ok && world->place.size != launched)
        ok = error_set(error, STATUS_SYSTEM,
                       "%d processes were started, but Open MPI joins only %d; use its own mpirun, "
                       "or srun --mpi=pmix",
                       launched, world->place.size);
    if (ok)
        *joined = world;
    else
        stop_watching(world);
    return ok;
}

int world_size(const World *world)
{
    return world ? world->place.size : 1;
}

int world_rank(const World *world)
{
    return world ? world->place.rank : 0;
}

bool world_leads(const World *world)
{
    return world_rank(world) == 0;
}

int world_threads(const World *world)
{
    return world ? world->place.threads : threads_available();
}

int world_local_rank(const World *world)
{
    return world ? world->place.local_rank : 0;
}

static void combine(World *world, Combine how, void *values, int count)
{
    world->waits++;
    transport_combine(world->transport, how, values, count);
    world->waits++;
}

static void broadcast(World *world, char *bytes, int64_t size, int from)
{
    for (int64_t at = 0; at < size; at += MOST_BROADCAST_BYTES) {
        world->waits++;
        transport_broadcast(world->transport, bytes + at,
                            (int)min64(size - at, MOST_BROADCAST_BYTES), from);
        world->waits++;
    }
}

/* Every meeting has the same form, so a rank that has failed can come to whichever is next. The
 * last value tells of the first such rank. */
static void meet(World *world, double *values, int count, const Error *own)
{
    if (count > WORLD_MOST_AGREED)
        BUG("%d values are too many to agree on", count);
    double all[WORLD_MOST_AGREED + 1] = {[WORLD_MOST_AGREED] =
                                             own ? -world->place.rank : -INFINITY};
    for (int i = 0; i < count; i++)
        all[i] = values[i];
    combine(world, COMBINE_LARGEST, all, COUNT_OF(all));
    for (int i = 0; i < count; i++)
        values[i] = all[i];
    world->failed = isfinite(all[WORLD_MOST_AGREED]);
    if (!world->failed)
        return;
    int culprit = (int)-all[WORLD_MOST_AGREED];
    if (own)
        world->failure = *own;
    broadcast(world, (char *)&world->failure, sizeof world->failure, culprit);
    if (culprit > 0)
        error_fill_prefix(&world->failure, "rank %d", culprit);
}

bool world_agree(World *world, double *values, int count, Error *error)
{
    if (!world)
        return true;
    if (!world->failed)
        meet(world, values, count, NULL);
    if (world->failed)
        *error = world->failure;
    return !world->failed;
}

bool world_sum(World *world, double *values, int count, Error *error)
{
    if (!world_agree(world, NULL, 0, error))
        return false;
    if (world)
        combine(world, COMBINE_SUM, values, count);
    return true;
}

bool world_broadcast(World *world, void *bytes, int64_t size, Error *error)
{
    if (!world_agree(world, NULL, 0, error))
        return false;
    if (world)
        broadcast(world, bytes, size, 0);
    return true;
}

bool world_broadcast_text(World *world, Arena *arena, const char **text, Error *error)
{
    if (!world)
        return true;
    int64_t size = world_leads(world) ? (int64_t)strlen(*text) + 1 : 0;
    if (!world_broadcast(world, &size, sizeof size, error))
        return false;
    char *copy = ARENA_ARRAY(arena, char, size);
    if (world_leads(world))
        memcpy(copy, *text, (size_t)size);
    broadcast(world, copy, size, 0);
    *text = copy;
    return true;
}

/* Item i goes to every rank: from rank i, or else from the leader. Most are usually empty. */
static bool share_texts(World *world, Arena *arena, const char **texts, bool from_each,
                        Error *error)
{
    if (!world)
        return true;
    double *lengths = ARENA_ARRAY(arena, double, world->place.size);
    for (int i = 0; i < world->place.size; i++)
        if (world->place.rank == (from_each ? i : 0))
            lengths[i] = (double)strlen(texts[i]);
    if (!world_sum(world, lengths, world->place.size, error))
        return false;
    for (int i = 0; i < world->place.size; i++) {
        int from = from_each ? i : 0;
        char *copy = world->place.rank == from ? arena_string(arena, texts[i])
                                               : ARENA_ARRAY(arena, char, (size_t)lengths[i] + 1);
        broadcast(world, copy, (int64_t)lengths[i], from);
        texts[i] = copy;
    }
    return true;
}

bool world_scatter_texts(World *world, Arena *arena, const char **texts, Error *error)
{
    return share_texts(world, arena, texts, false, error);
}

bool world_gather_texts(World *world, Arena *arena, const char **texts, Error *error)
{
    return share_texts(world, arena, texts, true, error);
}

void world_sum_floats(World *world, float *values, int64_t count)
{
    if (world)
        combine(world, COMBINE_SUM_FLOATS, values, (int)count);
}

bool world_leave(World *world, bool ok, Error *error)
{
    if (!world)
        return ok;
    if (!ok && !world->failed) {
        /* The others may be stuck in a step that needs this rank. But all diverge together, and
         * the leader may then have a checkpoint to finish. */
        int timeout = world->timeout;
        world->own_error = error;
        if (error->status != STATUS_DIVERGED)
            world->timeout = (int)min64(timeout, FAILED_TIMEOUT_SECONDS);
        meet(world, NULL, 0, error);
        world->timeout = timeout;
        world->own_error = NULL;
    }
    return world_agree(world, NULL, 0, error);
}

void world_close(World *world)
{
    if (!world)
        return;
    combine(world, COMBINE_SUM, &(double){0}, 1);
    world_begin_wait(world);
    transport_close(world->transport);
    stop_watching(world);
}
