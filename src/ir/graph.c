#include "ir/graph.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <string.h>

Graph *graph_new(Arena *arena, const StateTable *state)
{
    Graph *g = ARENA_NEW(arena, Graph);
    g->arena = arena;
    g->state = state;
    g->known.arena = arena;
    g->assigned.arena = arena;
    g->composite_of.arena = arena;
    VEC_PUSH(arena, g->nodes, (Node){.op = OP_NONE});
    return g;
}

Graph *graph_new_like(Arena *arena, const Graph *other)
{
    Graph *g = graph_new(arena, other->state);
    g->nodes.capacity = other->nodes.count + other->nodes.count / 4;
    g->nodes.items = ARENA_ARRAY(arena, Node, g->nodes.capacity);
    return g;
}

Value graph_fail(Graph *g, const char *format, ...)
{
    if (!g->failed) {
        va_list args;
        va_start(args, format);
        error_vfill_at(&g->error, g->position, format, args);
        va_end(args);
        g->failed = true;
    }
    return 0;
}

bool graph_check(const Graph *g, Error *error)
{
    if (g->failed)
        *error = g->error;
    return !g->failed;
}

const Node *graph_node(const Graph *g, Value value)
{
    return &g->nodes.items[value];
}

/* Most nodes have no attributes, so the key leaves out the zeros at its end. */
static Value intern(Graph *g, const Node *node)
{
    int32_t form = node->shape.rank | node->shape.batched << 4 | (int)node->storage << 5;
    int32_t key[2 + MAX_INPUTS + MAX_RANK + COUNT_OF(node->as.words)] = {node->op, form};
    int length = 2;
    for (int i = 0; i < op_arity(node->op); i++)
        key[length++] = node->in[i];
    for (int axis = 0; axis < node->shape.rank; axis++)
        key[length++] = (int32_t)node->shape.dim[axis];
    memcpy(key + length, node->as.words, sizeof node->as.words);
    length += COUNT_OF(node->as.words);
    while (length > 1 && key[length - 1] == 0)
        length--;
    return table_intern(&g->known, key, (size_t)length * sizeof *key, g->nodes.count);
}

Value graph_add(Graph *g, Node node)
{
    if (g->failed)
        return 0;
    for (int axis = 0; axis < node.shape.rank; axis++)
        if (node.shape.dim[axis] < 1)
            return graph_fail(g, "the shape %s holds nothing", shape_text(g->arena, node.shape));
    if (shape_count(node.shape) > MAX_ELEMENTS)
        return graph_fail(g, "the shape %s is past the limit of %" PRId64 " elements a tensor",
                          shape_text(g->arena, node.shape), MAX_ELEMENTS);
    for (int i = 0; i < op_arity(node.op); i++)
        if (!node.in[i])
            BUG("%s lacks input %d", op_name(node.op), i);

    Value value = intern(g, &node);
    if (value == g->nodes.count) {
        node.position = g->position;
        node.label = g->label;
        VEC_PUSH(g->arena, g->nodes, node);
    }
    return value;
}

bool *graph_needed(const Graph *g, Arena *arena)
{
    bool *needed = ARENA_ARRAY(arena, bool, g->nodes.count);
    VEC_EACH (assignment, g->assignments)
        needed[assignment->value] = true;
    VEC_EACH (meter, g->meters)
        needed[meter->value] = true;
    VEC_EACH (output, g->outputs)
        needed[output->value] = true;
    for (Value value = g->nodes.count - 1; value > 0; value--) {
        const Node *node = graph_node(g, value);
        for (int i = 0; needed[value] && i < op_arity(node->op); i++)
            needed[node->in[i]] = true;
    }
    return needed;
}

ProductShapes graph_product_shapes(const Graph *g, const Node *contraction)
{
    return contraction_shapes(contraction->as.contraction.gives,
                              graph_node(g, contraction->in[0])->shape,
                              graph_node(g, contraction->in[1])->shape, contraction->shape);
}

double graph_flops(const Graph *g)
{
    Arena scratch = {0};
    const bool *needed = graph_needed(g, &scratch);
    double flops = 0;
    for (Value value = 1; value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        /* An optimizer's products belong to no sample. */
        if (needed[value] && op_is_contraction(node->op) && graph_product_shapes(g, node).x.batched)
            flops += contraction_flops(node->op, graph_product_shapes(g, node));
        if (needed[value] && (node->op == OP_RECUR || node->op == OP_RECUR_GRAD))
            flops += 2.0 * node->as.recurrence.steps *
                     (double)shape_count(graph_node(g, node->in[1])->shape);
    }
    arena_free(&scratch);
    return flops;
}
