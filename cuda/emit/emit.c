#include "emit/emit.h"

#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "emit/launch.h"

#include <inttypes.h>

/* A module takes a tenth of a second by itself, so small kernels share one. */
enum { LEAST_MODULE_COST = 16, SHARED_MODULES = 12 };

static void add_module(Arena *arena, PlanCode *code, const char *const *pieces, int count,
                       int registers)
{
    JitModule module = {.registers = registers};
    for (int i = 0; i < count; i++)
        VEC_PUSH(arena, module.sources,
                 arena_format(arena, "#include \"kernels/all.cuh\"\n\n%s", pieces[i]));
    VEC_PUSH(arena, code->modules, module);
}

static int64_t cost_of_a_module(const Plan *plan)
{
    int64_t total = 0;
    VEC_EACH (launch, plan->launches)
        total += emit_launch_cost(plan, launch);
    return max64(LEAST_MODULE_COST, total / SHARED_MODULES);
}

PlanCode emit_plan(Arena *arena, const Plan *plan, int plan_number, const MemoryMap *map)
{
    Arena scratch = {0};
    PlanCode code = {.module_of = ARENA_ARRAY(arena, int, plan->launches.count)};
    const char *frames =
        arena_format(&scratch,
                     "constexpr size_t BATCH_SIZE = %d, SAMPLES_OFFSET = %" PRId64
                     ";\n#include \"kernels/%s.cuh\"\n",
                     plan->batch_size, map->samples, map->is_replica ? "rounds" : "frames");
    add_module(arena, &code, &frames, 1, 0);

    const int64_t full = cost_of_a_module(plan);
    int shared = 0;
    int64_t room = 0;
    for (int i = 0; i < plan->launches.count; i++) {
        const Launch *launch = &plan->launches.items[i];
        if (launch->kind == LAUNCH_LIBRARY)
            continue;
        Sources pieces = emit_launch((StepWriter){&scratch, plan, plan_number, .map = map}, i);
        code.module_of[i] = code.modules.count;
        if (pieces.count > 1) {
            add_module(arena, &code, pieces.items, pieces.count, launch->registers);
            continue;
        }
        if (room <= 0) {
            shared = code.modules.count;
            room = full;
            add_module(arena, &code, (const char *[]){""}, 1, 0);
        }
        const char **source = code.modules.items[shared].sources.items;
        *source = arena_format(arena, "%s%s", *source, pieces.items[0]);
        code.module_of[i] = shared;
        room -= emit_launch_cost(plan, launch);
    }
    arena_free(&scratch);
    return code;
}
