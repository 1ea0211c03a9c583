/* The graphs that change the state. A failure is left in the graph. */
#pragma once

#include "program/source.h"

/* One batch: each phase's loss, gradients and update, and then the moving average. Also counts the
 * elements of the parameters that it updates. */
Graph *training_step(ProgramSource *source, int64_t *trainable);
/* What layers learn from the first batch. Build it after the step. */
Graph *training_init(ProgramSource *source);
