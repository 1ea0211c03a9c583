#include "base/memory.h"

#include "base/cgroup.h"
#include "base/numbers.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, CHECKED_FROM = 64 << 20 };

/* From a line such as "MemAvailable:  123 kB". */
static int64_t kernel_bytes(const char *path, const char *label, int64_t otherwise)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return otherwise;
    int64_t bytes = otherwise;
    char line[256];
    while (fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0)
            bytes = 1024 * strtoll(line + strlen(label), NULL, 10);
    fclose(file);
    return bytes;
}

/* What a resource limit leaves, given the line of the process's status that counts against it. */
static int64_t room_under(int resource, const char *label)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur >= INT64_MAX)
        return INT64_MAX;
    return (int64_t)limit.rlim_cur - kernel_bytes("/proc/self/status", label, 0);
}

int64_t memory_available(void)
{
    int64_t room = kernel_bytes("/proc/meminfo", "MemAvailable:", INT64_MAX / 2);
    /* Mapped files are left out, since the kernel drops their pages when it needs the room. */
    int64_t resident = kernel_bytes("/proc/self/status", "RssAnon:", 0);
    room = min64(room, cgroup_limits("").memory_bytes - resident);
    room = min64(room, min64(room_under(RLIMIT_AS, "VmSize:"), room_under(RLIMIT_DATA, "VmData:")));
    return max64(room, 0);
}

/* Advice on a part of a mapping would split it, and realloc could then move it only by copying. */
void memory_prefer_huge_pages(void *memory, size_t bytes)
{
    size_t lead = (uintptr_t)memory % (size_t)getpagesize();
    if (bytes >= 2 * (size_t)HUGE_PAGE)
        madvise((char *)memory - lead, lead + bytes, MADV_HUGEPAGE);
}

void *memory_take(Arena *arena, int64_t count, int64_t size, const char *what, Error *error)
{
    double bytes = (double)count * (double)size;
    char *memory = NULL;
    if (bytes < CHECKED_FROM || bytes <= (double)memory_available())
        memory = arena_try_alloc(arena, (size_t)count, (size_t)size);
    if (memory) {
        memory_prefer_huge_pages(memory, (size_t)bytes);
        return memory;
    }
    error_fill(error, STATUS_INPUT, "%s: needs %s of memory, and %s is available", what,
               text_byte_size(arena, bytes), text_byte_size(arena, (double)memory_available()));
    return NULL;
}
