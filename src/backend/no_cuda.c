/* Linked in place of cuda/ when the build found no CUDA toolkit. */
#include "backend/sharing.h"

static const char problem[] =
    "this build has no GPU support; install the CUDA toolkit and cuDNN 9, "
    "and run make again";

bool cuda_backend_open(int ordinal, Precision precision, Engine engine, Backend **backend,
                       bool *is_busy, Error *error)
{
    (void)ordinal, (void)precision, (void)engine;
    *backend = NULL;
    *is_busy = false;
    return error_set(error, STATUS_SYSTEM, "%s", problem);
}

CudaInfo cuda_describe(Arena *arena, bool libraries)
{
    (void)arena, (void)libraries;
    return (CudaInfo){.problem = problem};
}

bool cuda_compile_input(char *const *options)
{
    (void)options;
    return false;
}

CudaShare *cuda_share_open(void)
{
    return NULL;
}

void cuda_share_close(CudaShare *share)
{
    (void)share;
}

bool cuda_share_check(CudaShare *share, Error *error)
{
    (void)share, (void)error;
    return true;
}

bool cuda_shared_backend_open(CudaShare *share, int ordinal, Precision precision, Engine engine,
                              Backend **backend, bool *is_busy, Error *error)
{
    (void)share;
    return cuda_backend_open(ordinal, precision, engine, backend, is_busy, error);
}

bool cuda_shared_measure(Backend *backend, const Job *job, Capacity *capacity, Error *error)
{
    (void)backend, (void)job, (void)capacity;
    return error_set(error, STATUS_SYSTEM, "%s", problem);
}
