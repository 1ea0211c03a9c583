/* Sharing a machine's cores among its ranks. For this folder alone. */
#pragma once

#include <stdint.h>

enum { MOST_CORES = 1024 };

/* Sets each of MOST_CORES flags to 1 if this process may run on that core, and else to 0. */
void cores_allowed(float *flags);

/* The threads for one rank: an equal part of each core that it may use, and of the machine's quota.
 * `users` is the sum of the flags of all `ranks`. At least 1. */
int cores_share(const float *flags, const float *users, int64_t quota, int ranks);
