#include "emit/emit.h"

#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "emit/launch.h"

#include <inttypes.h>
#include <string.h>

/* Even an empty module takes a tenth of a second to compile, so kernels of one piece are packed
 * into modules. Each holds one part in PACKED_MODULES of the plan, or this cost if that is more. */
enum { LEAST_MODULE_COST = 16, PACKED_MODULES = 20 };

static void add_module(Arena *arena, PlanCode *code, const char *const *pieces, int count,
                       int registers)
{
    JitModule module = {.registers = registers};
    for (int i = 0; i < count; i++)
        VEC_PUSH(arena, module.sources,
                 arena_format(arena, "#include \"kernels/all.cuh\"\n\n%s", pieces[i]));
    VEC_PUSH(arena, code->modules, module);
}

/* Launches that differ only in their buffers and streams, as a repeated layer's do, get the kernel
 * of the first of them. */
static void find_repeats(Arena *arena, StepWriter context, LaunchCode *launches)
{
    const Plan *plan = context.plan;
    Table first_with = {.arena = context.arena};
    KernelOffsets *offsets = ARENA_ARRAY(context.arena, KernelOffsets, plan->launches.count);
    for (int i = 0; i < plan->launches.count; i++) {
        const char *code = plan->launches.items[i].kind == LAUNCH_LIBRARY
                               ? NULL
                               : emit_reusable_launch(context, i, 0, &offsets[i]);
        /* The limit on shared memory is set for a kernel, and not for a launch. */
        if (code)
            code = arena_format(context.arena, "%d %s", plan->launches.items[i].shared_bytes, code);
        launches[i].name = code ? table_intern(&first_with, code, strlen(code), i) : i;
        const int users[] = {launches[i].name, i};
        for (int k = 0; k < 2 && launches[i].name != i; k++)
            if (!launches[users[k]].offsets.count)
                VEC_EACH (offset, offsets[users[k]])
                    VEC_PUSH(arena, launches[users[k]].offsets, *offset);
    }
}

static Sources emit_kernel(StepWriter context, const LaunchCode *launch)
{
    if (!launch->offsets.count)
        return emit_launch(context, launch->name);
    Sources whole = {0};
    KernelOffsets known;
    VEC_PUSH(context.arena, whole,
             emit_reusable_launch(context, launch->name, launch->name, &known));
    return whole;
}

static int64_t cost_of_kernels(const Plan *plan, const LaunchCode *launches)
{
    int64_t total = 0;
    for (int i = 0; i < plan->launches.count; i++)
        total += launches[i].name == i ? emit_launch_cost(plan, &plan->launches.items[i]) : 0;
    return total;
}

int64_t emit_plan_cost(const Plan *plan)
{
    Arena scratch = {0};
    const MemoryMap map = memory_map(&scratch, plan, 1, 0);
    LaunchCode *launches = ARENA_ARRAY(&scratch, LaunchCode, plan->launches.count);
    find_repeats(&scratch, (StepWriter){&scratch, plan, .map = &map}, launches);
    int64_t cost = cost_of_kernels(plan, launches);
    arena_free(&scratch);
    return cost;
}

PlanCode emit_plan(Arena *arena, const Plan *plan, int plan_number, const MemoryMap *map)
{
    Arena scratch = {0};
    PlanCode code = {.launches = ARENA_ARRAY(arena, LaunchCode, plan->launches.count)};
    const char *frames =
        arena_format(&scratch,
                     "constexpr size_t BATCH_SIZE = %d, SAMPLES_OFFSET = %" PRId64
                     ";\n#include \"kernels/%s.cuh\"\n",
                     plan->batch_size, map->samples, map->is_replica ? "rounds" : "frames");
    add_module(arena, &code, &frames, 1, 0);

    const StepWriter context = {&scratch, plan, plan_number, .map = map};
    find_repeats(arena, context, code.launches);
    const int64_t full =
        max64(LEAST_MODULE_COST, cost_of_kernels(plan, code.launches) / PACKED_MODULES);
    int packing = 0; /* the module that is being filled */
    int64_t room = 0;
    for (int i = 0; i < plan->launches.count; i++) {
        const Launch *launch = &plan->launches.items[i];
        LaunchCode *own = &code.launches[i];
        own->module = code.launches[own->name].module;
        if (launch->kind == LAUNCH_LIBRARY || own->name != i)
            continue;
        Sources pieces = emit_kernel(context, own);
        own->module = code.modules.count;
        if (pieces.count > 1) {
            add_module(arena, &code, pieces.items, pieces.count, launch->registers);
            continue;
        }
        const int cost = emit_launch_cost(plan, launch);
        if (!packing || cost > room) {
            packing = code.modules.count;
            room = full;
            add_module(arena, &code, (const char *[]){""}, 1, 0);
        }
        const char **source = code.modules.items[packing].sources.items;
        *source = arena_format(arena, "%s%s", *source, pieces.items[0]);
        own->module = packing;
        room -= cost;
    }
    arena_free(&scratch);
    return code;
}
