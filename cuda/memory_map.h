/* Where everything lies in the device's one allocation, in bytes from its start. Generated code
 * holds these offsets, so the parts whose size the data decides come last. */
#pragma once

#include "compile/plan.h"

typedef struct {
    int64_t columns;  /* after the RunState: an address for each column */
    int64_t meters;   /* after those: doubles */
    int64_t counters; /* Plan.counters, as unsigned; the RunHeader ends here */
    int64_t samples;  /* for each frame, the sample in each row of its batch */
    int64_t state, shadow;
    int64_t *literals; /* for each plan */
    int64_t scratch;   /* the plans share it */
    int64_t end;
    bool *shadowed;  /* for each slot, whether any plan reads its shadow */
    bool is_replica; /* kernels find the allocation in a Roster (kernels/roster.h) */
} MemoryMap;

MemoryMap memory_map(Arena *arena, const Plan *plans, int plan_count, int column_count);
/* Extends the map by that many bytes, and returns their offset. */
int64_t memory_map_add(MemoryMap *map, int64_t bytes);
/* Of a buffer of plan number `plan`, in any space that is part of the allocation. */
int64_t memory_map_offset(const MemoryMap *map, int plan, const Buffer *buffer);
