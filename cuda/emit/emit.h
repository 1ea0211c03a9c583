/* Writing a plan as CUDA. The emitters write only glue: scalar expressions, and calls to the
 * templates in cuda/kernels. The text holds numbers and generated names, and nothing that a user
 * wrote. */
#pragma once

#include "emit/step.h"
#include "memory_map.h"
#include "runtime/jit.h"

/* What runs a launch that is not a library's. */
typedef struct {
    int module, name;      /* the kernel is `launch_` and this number */
    KernelOffsets offsets; /* its third argument, if it serves several launches; else empty */
} LaunchCode;

/* The kernels are dealt out among several modules, which compile side by side. */
typedef struct {
    VEC(JitModule) modules; /* the first defines `describe_frames` */
    LaunchCode *launches;
} PlanCode;

PlanCode emit_plan(Arena *arena, const Plan *plan, int plan_number, const MemoryMap *map);
/* How much there is to compile. The unit is emit_launch_cost's, and a kernel that several launches
 * share counts once. */
int64_t emit_plan_cost(const Plan *plan);
