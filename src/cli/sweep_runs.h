/* A sweep's folder, where a command expects a run. */
#pragma once

#include "base/file.h"

/* The runs of the best setting. There are none if `path` is not a sweep that has a winner. */
Names sweep_runs(Arena *arena, const char *path);
