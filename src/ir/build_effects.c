/* What a graph does when it ends. */
#include "ir/build.h"

void graph_assign(Graph *g, int slot, Value value)
{
    value = ir_broadcast(g, value, g->state->slots.items[slot].shape);
    if (g->failed)
        return;
    int place = table_intern(&g->assigned, &slot, sizeof slot, g->assignments.count);
    if (place == g->assignments.count)
        VEC_PUSH(g->arena, g->assignments, (Assignment){.slot = slot});
    g->assignments.items[place].value = value;
}

void graph_meter(Graph *g, const char *name, Value value)
{
    Shape shape = ir_shape(g, value);
    if (shape.batched || shape_count(shape) != 1)
        BUG("the meter %s is not an unbatched scalar", name);
    value = ir_reshape(g, value, (Shape){0});
    VEC_PUSH(g->arena, g->meters, (NamedValue){arena_string(g->arena, name), value});
}

void graph_output(Graph *g, const char *name, Value value)
{
    value = ir_batched(g, value);
    VEC_PUSH(g->arena, g->outputs, (NamedValue){arena_string(g->arena, name), value});
}

void graph_copy_effects(Graph *g, const Graph *source, const Value *copies)
{
    VEC_EACH (assignment, source->assignments)
        graph_assign(g, assignment->slot, copies[assignment->value]);
    VEC_EACH (meter, source->meters)
        graph_meter(g, meter->name, copies[meter->value]);
    VEC_EACH (output, source->outputs)
        graph_output(g, output->name, copies[output->value]);
}
