/* Running batches. A plan's launches are dealt out to streams, and captured as CUDA graphs of a few
 * sizes, each on first need. */
#pragma once

#include "executable.h"

/* Lets a plan that has buckets run. All ranks call it together. */
bool replay_connect(Executable *e, GpuRanks *ranks, Error *error);
/* Enqueues that many batches on the main stream, from RunState.progress.next on. */
bool replay_batches(Executable *e, int64_t batches, Error *error);
