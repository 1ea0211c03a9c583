#include "memory_map.h"

#include "base/numbers.h"
#include "kernels/run_state.h"

int64_t memory_map_add(MemoryMap *map, int64_t bytes)
{
    int64_t offset = map->end;
    map->end += round_up(bytes, PLAN_ALIGN);
    return offset;
}

MemoryMap memory_map(Arena *arena, const Plan *plans, int plan_count, int column_count)
{
    const StateTable *state = plans[0].graph->state;
    MemoryMap map = {.literals = ARENA_ARRAY(arena, int64_t, plan_count),
                     .shadowed = ARENA_ARRAY(arena, bool, state->slots.count)};
    int64_t meters = 0;
    int64_t counters = 0;
    int64_t scratch = 0;
    int64_t rows = 0;
    int64_t shadow_elements = 0; /* to the last weight's end, before the optimizer's state */
    for (const Plan *plan = plans; plan < plans + plan_count; plan++) {
        meters = max64(meters, plan->graph->meters.count);
        counters = max64(counters, plan->counters);
        scratch = max64(scratch, plan->scratch_bytes);
        rows = max64(rows, plan->batch_size);
        for (int i = 0; i < state->slots.count; i++) {
            const Slot *slot = &state->slots.items[i];
            map.shadowed[i] |= plan->shadowed[i];
            if (plan->shadowed[i])
                shadow_elements = max64(shadow_elements, slot->offset + shape_count(slot->shape));
        }
    }
    map.columns = sizeof(RunState);
    map.meters = map.columns + column_count * (int64_t)sizeof(uint64_t);
    map.counters = round_up(map.meters + meters * (int64_t)sizeof(double), PLAN_ALIGN);
    memory_map_add(&map, map.counters + counters * (int64_t)sizeof(unsigned));
    map.samples = memory_map_add(&map, MAX_FRAMES * rows * (int64_t)sizeof(uint32_t));
    map.state = memory_map_add(&map, state->floats * storage_size(STORAGE_F32));
    map.shadow = memory_map_add(&map, shadow_elements * storage_size(STORAGE_BF16));
    for (int i = 0; i < plan_count; i++)
        map.literals[i] = memory_map_add(&map, plans[i].literals.count * (int64_t)sizeof(float));
    map.scratch = memory_map_add(&map, scratch);
    return map;
}

int64_t memory_map_offset(const MemoryMap *map, int plan, const Buffer *buffer)
{
    switch (buffer->space) {
    case SPACE_SCRATCH:
        return map->scratch + buffer->offset;
    case SPACE_STATE:
        return map->state + buffer->offset;
    case SPACE_SHADOW:
        return map->shadow + buffer->offset;
    case SPACE_LITERAL:
        return map->literals[plan] + buffer->offset;
    case SPACE_METER:
        return map->meters + buffer->offset;
    default:
        BUG("a buffer of space %d has no place in device memory", buffer->space);
    }
}
