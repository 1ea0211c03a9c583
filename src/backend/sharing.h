/* Many models on the GPUs of one process, as a sweep's trials are. Each has a back end of its own,
 * which gives the same bits as one that runs alone. They share the context and their data. Small
 * models whose kernels are the same also share those: as replicas, they take their steps together,
 * in one launch. Each back end belongs to one thread. */
#pragma once

#include "backend/backend.h"

typedef struct CudaShare CudaShare;

/* Touches no GPU. It is closed after its back ends. */
CudaShare *cuda_share_open(void);
void cuda_share_close(CudaShare *share);
/* Fails if a GPU has met a fault after which this process can do nothing more on it. */
bool cuda_share_check(CudaShare *share, Error *error);

/* Like cuda_backend_open. The back end cannot connect ranks or profile. */
bool cuda_shared_backend_open(CudaShare *share, int ordinal, Precision precision, Engine engine,
                              Backend **backend, bool *is_busy, Error *error);

/* How many jobs of one kind to run at once. */
typedef struct {
    int best; /* for speed */
    int most; /* that fit */
} Capacity;

/* In place of `load`, for such a back end: refuses a job that would not fit even alone. It compiles
 * no kernels, and takes no memory of the GPU. */
bool cuda_shared_measure(Backend *backend, const Job *job, Capacity *capacity, Error *error);
