/* Writing a plan as CUDA. The emitters write only glue: scalar expressions, and calls to the
 * templates in cuda/kernels. The text holds numbers and generated names, and nothing that a user
 * wrote. */
#pragma once

#include "memory_map.h"
#include "runtime/jit.h"

/* The kernels are dealt out among several modules, which compile side by side. */
typedef struct {
    VEC(JitModule) modules; /* the first defines `describe_frames` */
    int *module_of;         /* for each launch N that is not a library's, where `launch_N` is */
} PlanCode;

PlanCode emit_plan(Arena *arena, const Plan *plan, int plan_number, const MemoryMap *map);
