/* Files as memory, which the kernel reads in as it is used and may drop again. It thus counts for
 * nothing against a cgroup's limit or `ulimit -d`.
 *
 * `ulimit -v` does count it. Under that limit, a large file gets addresses that nothing else uses,
 * and only a few windows of it are mapped at a time, as the faults of its readers ask for them. A
 * system call does not fault, so it must not be given such memory. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

/* Maps the first `size` bytes, at least 1, until the arena is freed. Writes go to the file. The
 * descriptor stays the caller's. NULL after an error. If the file is cut short while it is mapped,
 * the process ends with a message that has `name` in it, and STATUS_SYSTEM. */
void *mapping_open(Arena *arena, int descriptor, int64_t size, bool writable, const char *name,
                   Error *error);

/* Whether an address is in a mapping that is not writable. */
bool mapping_is_read_only(const void *address);
