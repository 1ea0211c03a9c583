/* Writing a plan as CUDA. The emitters write only glue: scalar expressions, and calls to the
 * templates in cuda/kernels. The text holds numbers and generated names, and nothing that a user
 * wrote. */
#pragma once

#include "memory_map.h"

/* A plan's kernels are dealt out among a few programs, which compile side by side. */
enum { MAX_PROGRAMS = 4 };

int emit_program_count(const Plan *plan);

/* Defines `launch_N(char *memory, int frame)` for each launch N that is not a library's, and for
 * which N % emit_program_count() is `program`. The last program also defines `describe_frames`. */
const char *emit_program(Arena *arena, const Plan *plan, int plan_number, const MemoryMap *map,
                         int program);
