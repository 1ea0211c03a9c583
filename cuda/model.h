/* One model on a GPU. The back end of a run (backend.c) and that of a sweep's trial (shared/) are
 * both built on it. */
#pragma once

#include "executable.h"
#include "feed.h"

typedef struct {
    Backend base;
    Gpu gpu;
    Job job;
    World *world;
    LibraryCalls calls;
    Executable *executables;
    int executable_count;
    MemoryMap map;
    CUdeviceptr memory;
    Feed feed;
    char *header;            /* the host's copy of the memory, from its start to the meters' end */
    const char *plan_choice; /* its part of Backend.tuning, or NULL */
    bool has_neighbours;     /* other models run beside it, so its plans cannot be timed */
} CudaBackend;

/* The back end of a model that has its GPU to itself. */
extern const BackendOps cuda_ops;

/* The two halves of that `load`, in backend.c. The first sets the job, the plans and the map, and
 * takes no device memory. If the feed is opened between the two, the second leaves the data where
 * it is. */
bool cuda_plan(CudaBackend *b, const Job *job, Error *error);
bool cuda_load_planned(CudaBackend *b, Error *error);

/* The same work in four calls, for plans that are already made. Only the first `count` routines are
 * compiled, and can be run. */
void cuda_take_job(CudaBackend *b, const Job *job);
void cuda_take_plans(CudaBackend *b, const Plan *plans);
bool cuda_start_compiling(CudaBackend *b, int count, Error *error);
bool cuda_finish_loading(CudaBackend *b, Error *error);

/* Readies the memory, whose scratch ends at `scratch_end`, and completes `base`. */
bool model_start(CudaBackend *b, int64_t scratch_end, Error *error);
/* The device's address of an offset in the MemoryMap. */
CUdeviceptr model_address(const CudaBackend *b, int64_t offset);
bool model_write_state(Backend *backend, const float *values, Error *error);
bool model_read_state(Backend *backend, float *values, Error *error);
/* Copies out the live rows of the batch that was enqueued last, and adds them to `done`. */
bool model_read_outputs(CudaBackend *b, const Run *run, uint64_t batch, int64_t *done,
                        Error *error);

/* The host's copy of the memory from RunState.progress to the end of the meters. It goes to the
 * device before a run, and comes back after. */
typedef struct {
    Progress *progress;
    int64_t bytes;
} RunHeader;

/* Fills in the header for a run. */
RunHeader model_begin_run(CudaBackend *b, const Run *run);
/* Takes the run's results from what has come back. */
void model_end_run(const CudaBackend *b, Run *run);
