/* Writing a plan as CUDA. The emitters write only glue: scalar expressions, and calls to the
 * templates in cuda/kernels. The text holds numbers and generated names, and nothing that a user
 * wrote. */
#pragma once

#include "memory_map.h"

/* Defines `launch_N(char *memory, int frame)` for each of the plan's launches that is not a
 * library's, N being its index. */
const char *emit_program(Arena *arena, const Plan *plan, int plan_number, const MemoryMap *map);
