#include "program/lengths.h"

#include "model/padding.h"
#include "program/source.h"

/* That of the first padded value that has one step for each of the field's; or 0. */
static Value find_length(Lowering *lw, Arena *arena, Value field)
{
    const Graph *g = lw->graph;
    int64_t steps = ir_shape(g, field).dim[0];
    Value stop = g->nodes.count;
    bool *follows = ARENA_ARRAY(arena, bool, stop);
    follows[field] = true;
    for (Value value = field; value < stop; value++) {
        Node node = *graph_node(g, value);
        if (!node.shape.rank || node.shape.dim[0] != steps)
            continue;
        for (int i = 0; i < op_arity(node.op); i++)
            follows[value] |= follows[node.in[i]];
        bool meets_field = follows[value] || follows[lowering_facts(lw, value)->target];
        if (meets_field && padding_length(lw, value, 0))
            return padding_length(lw, value, 0);
    }
    return 0;
}

static const Graph *copy_alone(const Graph *from, Arena *arena, Value result)
{
    Value *copies = ARENA_ARRAY(arena, Value, result + 1);
    const bool *needed = tensor_ancestors(from, arena, result);
    Graph *g = graph_new(from->arena, ARENA_NEW(from->arena, StateTable));
    for (Value value = 1; value <= result; value++) {
        if (!needed[value])
            continue;
        Node node = *graph_node(from, value);
        if (node.op == OP_STATE || node.op == OP_RANDOM)
            return NULL;
        for (int i = 0; i < op_arity(node.op); i++)
            node.in[i] = copies[node.in[i]];
        copies[value] = graph_add(g, node);
    }
    graph_output(g, "length", ir_broadcast(g, copies[result], (Shape){.batched = true}));
    return g;
}

const Graph *lengths_graph(const Program *program, int field)
{
    Lowering *lw = program->source->survey;
    Value value = lw->fields.items[field].value;
    Shape shape = ir_shape(lw->graph, value);
    Facts facts = *lowering_facts(lw, value);
    if (!shape.rank || shape.dim[0] == 1 || (facts.classes && !facts.is_target))
        return NULL;
    Arena arena = {0};
    Value length = find_length(lw, &arena, value);
    const Graph *graph = length ? copy_alone(lw->graph, &arena, length) : NULL;
    arena_free(&arena);
    return graph;
}
