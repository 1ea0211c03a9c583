/* A back end holds the state and the data on one device, and runs graphs over them. Every call
 * returns when its work is done, and calls may come from any one thread at a time. */
#pragma once

#include "compile/plan.h"
#include "ir/cursor.h"
#include "world/world.h"

typedef struct {
    const Graph *graph;
    int batch_size;
    /* If not 0, `batch_size` would stay at least this under a smaller training batch. It matters
     * only for advice on which batch size would fit. */
    int least_batch_size;
} Routine;

/* `rows` is NULL where the set lacks the field. */
typedef struct {
    const void *rows;
    int64_t row_bytes;
    /* If `step_bytes` is not 0, the rows are windows over one array of steps, and may overlap. Row
     * i begins at step starts[i], or if that is NULL at step i * stride. */
    int64_t step_bytes, stride;
    const int64_t *starts;
} Column;

static inline const char *column_row(const Column *column, int64_t sample)
{
    if (!column->step_bytes)
        return (const char *)column->rows + sample * column->row_bytes;
    int64_t step = column->starts ? column->starts[sample] : sample * column->stride;
    return (const char *)column->rows + step * column->step_bytes;
}

/* The memory that its first `count` rows span. */
static inline int64_t column_span(const Column *column, int64_t count)
{
    if (!column->rows || !count)
        return 0;
    return column_row(column, count - 1) + column->row_bytes - (const char *)column->rows;
}

/* One split. Columns are numbered as in ir_field. Generated data has none. */
typedef struct {
    int64_t count;
    const Column *columns;
    int column_count;
} SampleSet;

/* Everything that a back end will be asked to run. What it points to outlives the back end. */
typedef struct {
    const StateTable *state;
    const Routine *routines;
    int routine_count;
    const SampleSet *sets;
    int set_count;
    const char *tuning; /* Backend.tuning of the run that this one continues, or NULL */
    int64_t data_limit; /* the most bytes of a GPU that data may take; 0 for all that is free */
    /* Routine 0 is a training step over set 0, which runs often enough that a GPU may time rival
     * plans for it. */
    bool trains;
    double batches; /* of that routine in the whole run; 0 if that is not known */
} Job;

/* Batches `first` to `first + count - 1` of one routine over one set. */
typedef struct {
    int routine, set;
    Cursor cursor; /* whose cursor_rows() is the routine's batch size */
    uint64_t first;
    int64_t count;
    double *meters;        /* one for each of the graph's meters, added to; or NULL */
    float *const *outputs; /* one for each of its outputs, filled with live rows in turn; or NULL */

    /* Set by the run: the first batch that gave a non-finite assignment, or a non-finite first
     * meter, the loss, in a graph that has assignments; else -1. Such a value is not stored, and
     * later batches of this run assign nothing, so the state stays finite. It is then no longer at
     * a step boundary. */
    int64_t diverged;
    /* Set by a back end that shares its device, and else left as it is: the seconds that a batch
     * took, without the wait for its turn. */
    double pace;
} Run;

typedef struct Backend Backend;

typedef struct {
    /* Compiles the routines, makes every allocation and takes the data. Called once. */
    bool (*load)(Backend *backend, const Job *job, Error *error);
    /* `values` is the state table's flat array. */
    bool (*write_state)(Backend *backend, const float *values, Error *error);
    bool (*read_state)(Backend *backend, float *values, Error *error);
    bool (*run)(Backend *backend, Run *run, Error *error);
    void (*close)(Backend *backend);
    /* Every rank calls it, after `load` and before running a graph that has all-reduces. */
    bool (*connect)(Backend *backend, World *world, Error *error);
    /* Gives the seconds that a batch of the run spends in each of the routine's `launches`. The
     * state is of no use afterwards. */
    bool (*profile)(Backend *backend, Run *run, double *seconds, Error *error);
} BackendOps;

struct Backend {
    const BackendOps *ops;
    const char *device;      /* "cpu", "cuda:0" */
    const char *description; /* "2 threads", "NVIDIA H100 80GB HBM3" */
    Target target;           /* with the precision that the device really gives */

    /* Set by `load`. */
    const Plan *plans;    /* one for each routine */
    const int *launches;  /* for each routine, the kernels (on the CPU, steps) that a batch takes */
    int64_t memory_bytes; /* state, scratch, workspaces and data */
    int64_t data_bytes;   /* the part of that which holds data */
    bool streams;         /* the data passes through that memory, being too large for it */
    const char *fingerprint; /* device and library versions: equal ones give equal bits */
    const char *tuning;      /* one line of choices made by timing, to be saved with the run */
};

/* `threads` of 0 means every core that the process may use. Results do not depend on it. */
bool cpu_backend_open(int threads, Backend **backend, Error *error);

/* Starts the device's context, which takes a few tenths of a second. Where there is no usable GPU,
 * fails with one sentence of what was found and what is needed, and sets `is_busy` if there is a
 * GPU that could be used at another time. */
bool cuda_backend_open(int ordinal, Precision precision, Engine engine, Backend **backend,
                       bool *is_busy, Error *error);

typedef struct {
    const char *name;
    int architecture;
    int64_t memory_bytes;
} GpuInfo;

/* Versions are NULL for what was not found. */
typedef struct {
    const char *driver, *nvrtc, *cublas, *cudnn;
    VEC(GpuInfo) devices;
    const char *problem; /* why no GPU can be used, or NULL */
} CudaInfo;

/* With `libraries` false, leaves their versions out, and so opens only the driver. */
CudaInfo cuda_describe(Arena *arena, bool libraries);

/* The GPU back end compiles its kernels in further processes of the program, which it starts with
 * this flag and then NVRTC's options. So every `main` must hand those to cuda_compile_input, which
 * compiles the source on standard input, and must then exit: with 0 if that succeeded. */
#define CUDA_COMPILE_FLAG "--compile-kernels"
bool cuda_compile_input(char *const *options);
