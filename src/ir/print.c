#include "base/text.h"
#include "ir/graph.h"

static void print_detail(Text *text, const Graph *g, const Node *node)
{
    if (node->op == OP_CONST)
        text_printf(text, " %g", node->as.number);
    else if (node->op == OP_STATE)
        text_printf(text, " %s", g->state->slots.items[node->as.slot].name);
    else if (node->op == OP_FIELD)
        text_printf(text, " %d%s", node->as.field.column,
                    node->as.field.partner ? " of the partner" : "");
    else if (node->op == OP_SLICE || node->op == OP_PAD)
        text_printf(text, " at %d", node->as.span.start);
    else if (node->op == OP_COPY)
        text_printf(text, " as %s", storage_name(node->as.storage));
}

const char *graph_text(const Graph *g, Arena *arena)
{
    Text text = {.arena = arena};
    const bool *needed = graph_needed(g, arena);
    for (Value value = 1; value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        if (!needed[value])
            continue;
        text_printf(&text, "v%d = %s", value, op_name(node->op));
        for (int i = 0; i < op_arity(node->op); i++)
            text_printf(&text, " v%d", node->in[i]);
        print_detail(&text, g, node);
        text_printf(&text, " : %s%s\n", node->shape.batched ? "batch of " : "",
                    shape_text(arena, node->shape));
    }
    VEC_EACH (assignment, g->assignments)
        text_printf(&text, "assign %s v%d\n", g->state->slots.items[assignment->slot].name,
                    assignment->value);
    VEC_EACH (meter, g->meters)
        text_printf(&text, "meter %s v%d\n", meter->name, meter->value);
    VEC_EACH (output, g->outputs)
        text_printf(&text, "output %s v%d\n", output->name, output->value);
    return text_string(&text);
}
