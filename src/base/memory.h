/* Large allocations that a user's data decides. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

/* The bytes that this process could still use, given the machine, its cgroup and its limits. */
int64_t memory_available(void);

/* For memory that is about to be filled. That is mostly page faults, and there are 512 times fewer
 * with huge pages. */
void memory_prefer_huge_pages(void *memory, size_t bytes);

/* arena_try_alloc for memory that is about to be filled. Linux grants more than it has and kills
 * the process later, so this refuses what would not fit: it then fills `error` with STATUS_INPUT,
 * naming `what` with the bytes needed and available, and is NULL. */
void *memory_take(Arena *arena, int64_t count, int64_t size, const char *what, Error *error);
