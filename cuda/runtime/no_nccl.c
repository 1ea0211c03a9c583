/* Linked in place of ranks.c when the build found no NCCL. */
#include "runtime/ranks.h"

#define UNUSED __attribute__((unused))

bool gpu_ranks_open(UNUSED Gpu *gpu, UNUSED World *world, UNUSED GpuRanks **ranks, Error *error)
{
    return error_set(error, STATUS_SYSTEM,
                     "this build cannot train on several GPUs; install NCCL (libnccl-dev), and run "
                     "make again");
}

bool gpu_ranks_sum(UNUSED GpuRanks *ranks, UNUSED const RankSum *sums, UNUSED int count,
                   UNUSED Error *error)
{
    BUG("there are no ranks");
}

bool gpu_ranks_join(UNUSED GpuRanks *ranks, UNUSED Error *error)
{
    BUG("there are no ranks");
}
