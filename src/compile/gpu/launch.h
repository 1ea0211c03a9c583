/* How a GPU runs a plan's steps. Launches are listed by wave, and those of one wave may overlap. A
 * fused launch runs independent steps side by side, each with blocks of its own. A step that is in
 * one is said to run in a grid. */
#pragma once

#include "compile/gpu/geometry.h"
#include "compile/plan.h"

/* A thread is limited to one of these numbers of registers. With the usual number, a multiprocessor
 * also has room for a second block, or for the next launch. */
enum { USUAL_REGISTERS = 64, MOST_REGISTERS = 128 };
/* What every multiprocessor has. */
enum { PROCESSOR_REGISTERS = 64 << 10, WARP_SCHEDULERS = 4 };

/* The blocks that the whole GPU has registers for, at that many for each of their threads. */
static inline int64_t blocks_at_once(const Target *target, int threads, int registers)
{
    return (int64_t)target->processors * (PROCESSOR_REGISTERS / threads / registers);
}

typedef enum {
    LAUNCH_GRID,     /* a fused launch, or one step that runs alone */
    LAUNCH_RESIDENT, /* dependent steps, with a block for a few rows: see compile/gpu/resident.h */
    LAUNCH_LIBRARY,  /* one product, by cuBLASLt or cuDNN */
} LaunchKind;

/* The phase before the first, in which a resident launch waits for the launch before to end. */
enum { PREAMBLE = -1 };

/* A copy into shared memory that starts some phases before its first reader, to hide latency. */
typedef struct {
    int from, to;            /* buffers */
    int phase, needed;       /* the phase in which it starts, and the one that first reads it */
    int chunks, chunk_bytes; /* a thread copies one chunk at a time */
    int first_warp;
} Fetch;

struct Launch {
    LaunchKind kind;
    int wave;
    VEC(int) steps; /* by phase */
    int blocks, threads, shared_bytes, registers;
    int idle_shared_bytes; /* of `shared_bytes`, those that only keep other blocks away */
    bool cooperates;       /* its blocks wait for each other, so they must all run at once */
    int cluster;           /* if not 0, so many consecutive blocks run at once as a cluster */
    /* If not 0, the launch "trails": it starts after the rest of its wave, on a stream of its own,
     * and need not end until the wave with this number. At most one launch trails at a time. */
    int trails_until;

    /* Of a resident launch. */
    int rows;  /* that a block takes */
    int parts; /* blocks that share a row */
    /* If not 0, only this many blocks start, and each does the work of several in turn. That saves
     * the wait between one block's end and the next one's start. */
    int persistent_blocks;
    /* If not 0, this many blocks, called "twins", take the same rows, because multiprocessors would
     * otherwise be idle. Each runs every step, except that they divide up the weight gradients that
     * have Mapping.among_twins. */
    int twins;
    int zero_bytes;     /* of zeros for padding, at the start of shared memory */
    VEC(Fetch) fetches; /* by `phase`, and then by `needed` */
    VEC(int) cleared; /* buffers that a library reads, whose rows past the live ones must be zero */
};

/* All-reduces that go as one collective. It runs beside the launches of the waves from `wave` to
 * the one before `needed`. Buckets are listed by wave. */
struct Bucket {
    int wave, needed;
    int64_t bytes;
    VEC(int) steps;
};

/* A bucket is sent once it holds this much, which takes far longer than a collective's latency. */
enum { BUCKET_BYTES = 4 << 20 };

bool step_is_all_reduce(const Step *step);
/* Whether a product that gives y or x in a grid may read its weights before it has waited for the
 * launch before. */
bool step_reads_weights_early(const Plan *plan, const Step *step);
