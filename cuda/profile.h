/* Timing a plan's launches. */
#pragma once

#include "executable.h"

/* Repeats the batch that was run last, which must have been run by itself, and gives each launch's
 * median seconds. */
bool profile_launches(Executable *e, double *seconds, Error *error);
