/* Which value decides what "best" means, and which way it is better. */
#pragma once

#include "base/error.h"

typedef struct ProgramSource ProgramSource;

typedef struct {
    const char *name;
    int meter; /* its place in a split's score */
    bool maximize;
    bool fraction; /* it is a built-in metric that cannot exceed 1 */
    bool restored; /* it is in its target's own units, which are not those of the loss */
    /* The first metric, if the loss stands in for it because its direction is unknown; or NULL. */
    const char *passed_over;
} Monitor;

/* For a source that has been surveyed. */
bool monitor_choose(const ProgramSource *source, Monitor *chosen, Error *error);
