/* A process that does a sweep's tasks, each on a thread of its own. Its trials share their data,
 * and on a GPU its context and kernels. */
#pragma once

#include "sweep/task.h"

/* Reads a ConfigSnapshot from standard input. It takes tasks from CHILD_SOCKET until that is closed
 * or a signal comes, and then lets the trials save. It fails if its GPU does, since no trial can
 * then go on in this process. */
bool worker_run(WorkerOptions options, int *signal, Error *error);
