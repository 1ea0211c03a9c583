/* How a GPU runs a plan's steps. Launches are listed by wave, and those of one wave may overlap. */
#pragma once

#include "compile/plan.h"

enum {
    WARP_THREADS = 32,
    GRID_THREADS = 256, /* in each block of a LAUNCH_GRID */
    RESIDENT_THREADS = 512,
    RESIDENT_WARPS = RESIDENT_THREADS / WARP_THREADS,
};

typedef enum {
    LAUNCH_GRID,     /* independent steps side by side, each with blocks of its own */
    LAUNCH_RESIDENT, /* dependent steps, with a block for each row: see compile/gpu/resident.h */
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
    int blocks, shared_bytes;
    /* If not 0, it starts after the rest of its wave, and runs beside the waves before this one. At
     * most one launch trails at a time. */
    int trails_until;

    /* Of a resident launch. */
    VEC(Fetch) fetches; /* by `needed` */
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

/* The consecutive elements that each run of the step's kernel takes. */
int step_kernel_lanes(const Step *step);
bool step_is_all_reduce(const Step *step);
