/* The example configs, the sample data and the data scripts, which are built into the program. */
#pragma once

#include "base/file.h"

typedef struct {
    const char *path; /* as in the repository */
    Bytes content;
} Example;

typedef VEC(Example) Examples;

Examples examples_list(Arena *arena);
