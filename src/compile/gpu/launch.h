/* How a GPU runs a plan's steps. Launches are listed by wave, and those of one wave may overlap. */
#pragma once

#include "compile/gpu/geometry.h"
#include "compile/plan.h"

/* Of each thread. With the fewer, a multiprocessor has room for the next launch, or a second block.
 */
enum { USUAL_REGISTERS = 64, MOST_REGISTERS = 128, PROCESSOR_REGISTERS = 64 << 10 };

typedef enum {
    LAUNCH_GRID, /* independent steps side by side, each with blocks of its own; or one that runs
                    alone */
    LAUNCH_RESIDENT, /* dependent steps, with a block for a few rows: see compile/gpu/resident.h */
    LAUNCH_LIBRARY,  /* one product, by cuBLASLt or cuDNN */
} LaunchKind;

/* A copy into shared memory that starts some phases before its first reader, to hide latency. */
typedef struct {
    int from, to;            /* buffers */
    int phase, needed;       /* the phase in which it starts, and the one that first reads it */
    int pieces, piece_bytes; /* one piece a thread */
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
    /* If not 0, it starts after the rest of its wave, and runs beside the waves before this one. At
     * most one launch trails at a time. */
    int trails_until;

    /* Of a resident launch. */
    int rows;  /* that a block takes */
    int parts; /* blocks that share a row */
    /* If not 0, only this many blocks start, and each does the work of several in turn. That saves
     * the wait between one block's end and the next one's start. */
    int workers;
    /* If not 0, multiprocessors would be idle, so this many blocks take the same rows. They all do
     * the same, but share out the steps that have Mapping.among_twins. */
    int twins;
    int zero_bytes;     /* at the start of shared memory */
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

/* Lets a phase of a resident launch do with less shared memory, by running its weight gradients
 * apart from its other products, or else by leaving the next phase empty for fetches. False if
 * neither would change anything. */
bool launch_stretch(Plan *plan, Launch *launch, int phase);
