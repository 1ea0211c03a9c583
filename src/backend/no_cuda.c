/* Linked in place of cuda/ when the build found no CUDA toolkit. */
#include "backend/backend.h"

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
