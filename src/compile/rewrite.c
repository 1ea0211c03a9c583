/* Copies the graph, and on the way lets a rule replace the decomposition of each composite. What
 * the rule's nodes no longer read is left behind by pass_lower. */
#include "compile/rewrite.h"

#include "base/numbers.h"
#include "compile/rules.h"
#include "ir/build.h"

static const struct {
    const CompositeKind *kind;
    Rule *rule;
} rules[] = {
    {&attention_composite, rewrite_attention},
    {&attention_gradient_composite, rewrite_attention},
    {&batch_moments_composite, rewrite_batch_moments},
    {&cross_entropy_composite, rewrite_cross_entropy},
    {&cross_entropy_gradient_composite, rewrite_cross_entropy_gradient},
};

static void apply_rule(Rewriter *r, const Composite *composite)
{
    for (int i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].kind == composite->kind)
            rules[i].rule(r, composite);
}

static Value copy_node(const Rewriter *r, Node node)
{
    for (int i = 0; i < op_arity(node.op); i++)
        node.in[i] = r->copies[node.in[i]];
    return graph_add(r->g, node);
}

Value rewriter_operand(Rewriter *r, Value operand)
{
    if (r->copies[operand])
        return r->copies[operand];
    const Node *node = graph_node(r->source, operand);
    for (int i = 0; i < op_arity(node->op); i++)
        rewriter_operand(r, node->in[i]);
    return r->copies[operand] = copy_node(r, *node);
}

Graph *pass_rewrite(Arena *arena, const Graph *source, const Target *target, int batch_size,
                    Error *error)
{
    Arena scratch = {0};
    Graph *g = graph_new_like(arena, source);
    Rewriter r = {target, source, g, ARENA_ARRAY(&scratch, Value, source->nodes.count),
                  .magnitudes = ARENA_ARRAY(&scratch, double, source->nodes.count)};
    const bool *needed = graph_needed(source, &scratch);
    const Value *input_gradients =
        target->architecture ? activations_find(source, batch_size, &scratch) : NULL;
    for (Value value = 1; value < source->nodes.count && !g->failed; value++) {
        const Node *node = graph_node(source, value);
        const Composite *composite = composite_of(source, value);
        g->position = node->position;
        g->label = node->label;
        if (needed[value] && !r.copies[value] && composite)
            apply_rule(&r, composite);
        if (needed[value] && input_gradients && input_gradients[value])
            rewrite_weight_gradient(&r, value, input_gradients[value]);
        if (needed[value] && !r.copies[value])
            r.copies[value] = copy_node(&r, *node);
    }
    graph_copy_effects(g, source, r.copies);
    arena_free(&scratch);
    return graph_check(g, error) ? g : NULL;
}
