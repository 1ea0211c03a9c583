#include "base/cgroup.h"

#include "base/arena.h"
#include "base/numbers.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The number at `place` (from 0) on a file's first line; 0 if there is none, as for "max". */
static int64_t read_number(Arena *arena, const char *folder, const char *name, int place)
{
    FILE *file = fopen(arena_format(arena, "%s/%s", folder, name), "re");
    if (!file)
        return 0;
    char line[64];
    char *next = fgets(line, sizeof line, file);
    fclose(file);
    int64_t number = 0;
    for (int i = 0; next && i <= place; i++)
        number = strtoll(next, &next, 10);
    return number;
}

static void limit_cores(CgroupLimits *limits, int64_t quota, int64_t period)
{
    if (quota > 0 && period > 0)
        limits->cores = min64(limits->cores, ceil_div(quota, period));
}

static void limit_memory(CgroupLimits *limits, int64_t bytes)
{
    if (bytes > 0)
        limits->memory_bytes = min64(limits->memory_bytes, bytes);
}

static void read_group(Arena *arena, const char *folder, CgroupLimits *limits)
{
    limit_cores(limits, read_number(arena, folder, "cpu.max", 0),
                read_number(arena, folder, "cpu.max", 1));
    limit_cores(limits, read_number(arena, folder, "cpu.cfs_quota_us", 0),
                read_number(arena, folder, "cpu.cfs_period_us", 0));
    limit_memory(limits, read_number(arena, folder, "memory.max", 0));
    limit_memory(limits, read_number(arena, folder, "memory.limit_in_bytes", 0));
}

/* A line is "number:controllers:path", with no controllers in version 2. */
static void read_membership(Arena *arena, const char *root, char *line, CgroupLimits *limits)
{
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    char *path = strsep(&line, "\n");
    if (!path || (*controllers && !strstr(controllers, "cpu") && !strstr(controllers, "memory")))
        return;
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
        *end = '\0';
        read_group(arena, arena_format(arena, "%s/sys/fs/cgroup/%s%s", root, controllers, path),
                   limits);
    }
}

CgroupLimits cgroup_limits(const char *root)
{
    CgroupLimits limits = {INT64_MAX, INT64_MAX};
    Arena arena = {0};
    FILE *file = fopen(arena_format(&arena, "%s/proc/self/cgroup", root), "re");
    if (file) {
        char line[PATH_MAX];
        while (fgets(line, sizeof line, file))
            read_membership(&arena, root, line, &limits);
        fclose(file);
    }
    arena_free(&arena);
    return limits;
}
