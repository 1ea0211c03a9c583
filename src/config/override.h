#pragma once

#include "config/build.h"

/* Applies one KEY=VALUE to a map, giving a new root. See Overrides in config.h. */
bool override_apply(Arena *arena, const char *argument, TreeUsage *usage, const Tree **root,
                    Error *error);
