#include "program/readers.h"

#include "model/padding.h"
#include "program/source.h"

typedef struct {
    bool is_length;   /* of a padded axis, which tells later layers nothing of the field's values */
    bool is_unmixed;  /* it is made from the field, by no learned product or lookup */
    bool is_tensor;   /* it is made from the model's tensors, and from no sample */
    bool is_selected; /* and one of those is selected */
    bool is_estimate; /* the last learned product or lookup before it had a selected tensor */
} Trace;

static bool find_reader(Lowering *lw, Trace *traces, int field, const PatternList *patterns)
{
    const Graph *g = lw->graph;
    bool is_target = lowering_facts(lw, lw->fields.items[field].value)->is_target;
    for (Value value = 1; value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        Trace in = {.is_unmixed = node->op == OP_FIELD && node->as.field.column == field,
                    .is_tensor = node->op == OP_STATE};
        in.is_selected =
            in.is_tensor && patterns_select(patterns, g->state->slots.items[node->as.slot].name);
        for (int i = 0; i < op_arity(node->op); i++) {
            in.is_unmixed |= traces[node->in[i]].is_unmixed;
            in.is_tensor |= traces[node->in[i]].is_tensor;
            in.is_selected |= traces[node->in[i]].is_selected;
            in.is_estimate |= traces[node->in[i]].is_estimate;
        }
        bool compares = in.is_estimate && (is_target || node->op == OP_SUB);
        if (in.is_unmixed && (in.is_selected || compares))
            return true;
        bool mixes =
            in.is_tensor && (node->op == OP_LOOKUP || op_kind(node->op) == OP_KIND_PRODUCT);
        bool has_no_sample = !node->shape.batched || node->op == OP_BROADCAST;
        Trace *out = &traces[value];
        out->is_unmixed = in.is_unmixed && !mixes && !out->is_length;
        out->is_tensor = in.is_tensor && has_no_sample;
        out->is_selected = in.is_selected && has_no_sample;
        out->is_estimate = mixes ? in.is_selected : in.is_estimate;
    }
    return false;
}

bool readers_include(const Program *program, int field, const PatternList *patterns)
{
    Lowering *lw = program->source->survey;
    Arena arena = {0};
    VEC(Value) lengths = {0};
    for (Value value = 1; value < lw->graph->nodes.count; value++)
        for (int axis = 0; axis < ir_shape(lw->graph, value).rank; axis++)
            if (padding_length(lw, value, axis))
                VEC_PUSH(&arena, lengths, padding_length(lw, value, axis));
    Trace *traces = ARENA_ARRAY(&arena, Trace, lw->graph->nodes.count);
    VEC_EACH (length, lengths)
        traces[*length].is_length = true;
    bool found = find_reader(lw, traces, field, patterns);
    arena_free(&arena);
    return found;
}
