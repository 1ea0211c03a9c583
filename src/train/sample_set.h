#pragma once

#include "backend/backend.h"
#include "data/split.h"

/* A split as a back end takes it. */
SampleSet sample_set(Arena *arena, Fields fields, Split split);
