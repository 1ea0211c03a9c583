#include "ir/composite.h"

/* A result that is not later than every operand cannot have been computed from them all. */
static bool is_new_result(const Graph *g, const Composite *composite, Value result)
{
    for (int i = 0; i < COMPOSITE_OPERANDS; i++)
        if (result <= composite->in[i])
            return false;
    return !composite_of(g, result);
}

void composite_record(Graph *g, Composite composite)
{
    if (g->failed)
        return;
    for (int i = 0; i < COMPOSITE_RESULTS && composite.out[i]; i++)
        if (!is_new_result(g, &composite, composite.out[i]))
            return;
    for (int i = 0; i < COMPOSITE_RESULTS && composite.out[i]; i++)
        table_intern(&g->composite_of, &composite.out[i], sizeof(Value), g->composites.count);
    VEC_PUSH(g->arena, g->composites, arena_copy(g->arena, &composite, sizeof composite));
}

const Composite *composite_of(const Graph *g, Value result)
{
    int place = table_get(&g->composite_of, &result, sizeof result);
    return place == TABLE_ABSENT ? NULL : g->composites.items[place];
}
