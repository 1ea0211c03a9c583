#include "program/estimates.h"

#include <string.h>

static Value beneath_reshape(const Graph *g, Value value)
{
    const Node *node = graph_node(g, value);
    return node->op == OP_RESHAPE ? node->in[0] : value;
}

/* A field, or some of its elements. */
typedef struct {
    const char *field; /* NULL if the value is no such thing */
    bool is_whole;
} Part;

static Part part_of(Lowering *lw, Value value)
{
    const Graph *g = lw->graph;
    int64_t count = shape_count(ir_shape(g, value));
    Value source = value;
    while (!lowering_facts(lw, source)->field &&
           (graph_node(g, source)->op == OP_RESHAPE || graph_node(g, source)->op == OP_BROADCAST))
        source = graph_node(g, source)->in[0];
    if (shape_count(ir_shape(g, source)) != count && shape_channels(ir_shape(g, source)) != 1)
        return (Part){0};
    while (graph_node(g, source)->op == OP_SLICE && !lowering_facts(lw, source)->field)
        source = graph_node(g, source)->in[0];
    const Facts *facts = lowering_facts(lw, source);
    return (Part){facts->classes ? NULL : facts->field,
                  .is_whole = source == beneath_reshape(g, value) || source == value};
}

static bool is_in_section(const Node *node, const char *section)
{
    size_t length = strlen(section);
    return node->label && strncmp(node->label, section, length) == 0 &&
           (!node->label[length] || node->label[length] == '.');
}

/* The only outputs that have been lowered so far are those that the loss uses. */
static bool is_difference_in_a_loss(const Node *node)
{
    return node->op == OP_SUB && (is_in_section(node, "loss") || is_in_section(node, "outputs"));
}

/* In `mse(x - output, y)` the output is a correction to x, and estimates neither field. */
static const bool *find_corrections(Arena *arena, Lowering *lw)
{
    const Graph *g = lw->graph;
    bool *is_corrected = ARENA_ARRAY(arena, bool, g->nodes.count);
    for (Value value = 1; value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        for (int i = 0; (node->op == OP_ADD || node->op == OP_SUB) && i < 2; i++)
            if (part_of(lw, node->in[i]).field)
                is_corrected[beneath_reshape(g, node->in[1 - i])] = true;
    }
    return is_corrected;
}

void estimates_find(Lowering *lw)
{
    const Graph *g = lw->graph;
    Arena arena = {0};
    const bool *is_corrected = find_corrections(&arena, lw);
    for (Value value = 1; value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        for (int i = 0; is_difference_in_a_loss(node) && !is_corrected[value] && i < 2; i++) {
            Value target = node->in[i];
            Value estimate = beneath_reshape(g, node->in[1 - i]);
            if (!part_of(lw, target).field || part_of(lw, estimate).field ||
                !ir_shape(g, estimate).batched || lowering_facts(lw, estimate)->target)
                continue;
            lowering_facts(lw, estimate)->target = target;
            lowering_facts(lw, target)->is_target = true;
        }
    }
    arena_free(&arena);
}

const Field *estimates_field(Lowering *lw, Fields fields, Value value)
{
    Value target = lowering_facts(lw, value)->target;
    target = target ? target : lowering_facts(lw, beneath_reshape(lw->graph, value))->target;
    Part part = part_of(lw, target);
    return part.field && part.is_whole ? &fields.items[fields_find(fields, part.field)] : NULL;
}
