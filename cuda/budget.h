/* Whether a job fits in the device's memory, and what would. */
#pragma once

#include "feed.h"
#include "library/tune.h"

/* Left free for what the driver and the libraries allocate by themselves: graphs, and kernels. */
enum { BUDGET_RESERVED_BYTES = 128 << 20 };
/* What cuDNN and cuBLASLt take once they are open: their code, and a workspace for each stream. */
#define BUDGET_LIBRARY_BYTES ((256 << 20) + (int64_t)GPU_STREAMS * MAX_WORKSPACE_BYTES)

/* The rows of the job's largest batch. */
int budget_rows(const Job *job);
/* `bytes` is what the feed's job needs apart from its data, and `room` what the device has free.
 * Fails with a batch size that has been planned and found to fit, or with the least
 * Job.data_limit that will do. */
bool budget_check(const Feed *feed, int64_t bytes, int64_t room, Error *error);
