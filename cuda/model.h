/* One model on a GPU: what backend.c, and the shared back end in shared/, are made of. */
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
    char *exchange;          /* the host's copy of the memory, from its start to the meters' end */
    const char *plan_choice; /* its part of Backend.tuning, or NULL */
    bool is_shared;          /* other models run beside it, so its plans cannot be timed */
} CudaBackend;

/* The back end of a model that has its GPU to itself. */
extern const BackendOps cuda_ops;

/* The two halves of its `load`. The first sets the job, the plans and the map, and takes no memory.
 * If the feed has been opened between the two, the second leaves the data where it is. */
bool cuda_plan(CudaBackend *b, const Job *job, Error *error);
bool cuda_load_planned(CudaBackend *b, Error *error);

/* The parts of those, for plans that are already made. Only the first `count` routines can be run.
 */
void cuda_take_job(CudaBackend *b, const Job *job);
void cuda_take_plans(CudaBackend *b, const Plan *plans);
bool cuda_start_compiling(CudaBackend *b, int count, Error *error);
bool cuda_finish_loading(CudaBackend *b, Error *error);

/* Readies the memory, whose scratch ends at `scratch_end`, and completes `base`. */
bool model_start(CudaBackend *b, int64_t scratch_end, Error *error);
bool model_write_state(Backend *backend, const float *values, Error *error);
bool model_read_state(Backend *backend, float *values, Error *error);
/* Copies out the live rows of the batch that was enqueued last, and adds them to `done`. */
bool model_read_outputs(CudaBackend *b, const Run *run, uint64_t batch, int64_t *done,
                        Error *error);

/* What goes to the device before a run, at the offset of RunState.progress, and comes back after.
 */
typedef struct {
    Progress *progress;
    int64_t bytes;
} Exchange;

Exchange model_begin_run(CudaBackend *b, const Run *run);
/* Takes the run's results from what has come back. */
void model_end_run(const CudaBackend *b, Run *run);
