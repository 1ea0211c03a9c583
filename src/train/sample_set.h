/* A split, and a pass over it, in the terms of a back end. */
#pragma once

#include "backend/backend.h"
#include "program/program.h"

/* A split as a back end takes it. */
SampleSet sample_set(Arena *arena, Fields fields, Split split);
/* For one pass, in order, over `samples`. */
Cursor inference_cursor(const Program *program, int batch_size, int64_t samples);
