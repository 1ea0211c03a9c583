/* The limits that a container or a batch scheduler has put on this process. */
#pragma once

#include <stdint.h>

/* Each is INT64_MAX where there is no limit. */
typedef struct {
    int64_t cores; /* the quota of CPU time, rounded up to whole cores */
    int64_t memory_bytes;
} CgroupLimits;

/* The tightest limits of the process's control groups and their ancestors, version 1 or 2. `root`
 * goes before /proc and /sys, and is "" except in tests. */
CgroupLimits cgroup_limits(const char *root);
