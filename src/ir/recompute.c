#include "ir/recompute.h"

#include "ir/build.h"

Value recompute_seal(Graph *g, Value result)
{
    Op op = graph_node(g, result)->op;
    if (op_kind(op) != OP_KIND_VIEW || op == OP_LOOKUP)
        return result;
    Shape shape = ir_shape(g, result);
    return graph_add(g, (Node){OP_MUL, {result, ir_full(g, shape, 1)}, .shape = shape});
}

/* The builders would have left out a product with 1. */
bool recompute_is_seal(const Graph *g, const Node *node)
{
    double factor = 0;
    return node->op == OP_MUL && ir_is_const(g, node->in[1], &factor) && factor == 1;
}

Value recompute_copy(const Recomputer *r, Value value)
{
    int copy = table_get(&r->copies, &value, sizeof value);
    return copy == TABLE_ABSENT ? value : copy;
}

static void set_copy(Recomputer *r, Value value, Value copy)
{
    table_intern(&r->copies, &value, sizeof value, copy);
}

Composite recompute_composite(const Recomputer *r, const Composite *composite)
{
    Composite copy = *composite;
    for (int i = 0; i < COMPOSITE_OPERANDS; i++)
        copy.in[i] = recompute_copy(r, copy.in[i]);
    for (int i = 0; i < COMPOSITE_RESULTS; i++)
        copy.out[i] = recompute_copy(r, copy.out[i]);
    copy.saved = recompute_copy(r, copy.saved);
    return copy;
}

Value recompute_after(Graph *g, Value x, Value gradient)
{
    return ir_select(g, ir_equal(g, gradient, gradient), x, gradient);
}

static Value guarded(const Recomputer *r, Value x)
{
    return recompute_after(r->g, x, r->guard);
}

bool recompute_is_shared(const Graph *g, Value value)
{
    const Node *node = graph_node(g, value);
    return !node->shape.batched || node->op == OP_CONST ||
           (node->op == OP_BROADCAST && !ir_shape(g, node->in[0]).batched);
}

static void copy_node(Recomputer *r, Value value, Value first)
{
    Node node = *graph_node(r->g, value);
    for (int i = 0; i < op_arity(node.op); i++) {
        Value input = node.in[i];
        if (input < first && !recompute_is_shared(r->g, input) && recompute_copy(r, input) == input)
            set_copy(r, input, guarded(r, input));
        node.in[i] = recompute_copy(r, input);
    }
    if (node.op != OP_RANDOM) {
        set_copy(r, value, graph_add(r->g, node));
        return;
    }
    /* A word that the op does not read makes it another node, which draws the same numbers. */
    node.as.words[1] = 1;
    set_copy(r, value, guarded(r, graph_add(r->g, node)));
}

static bool is_last_result(const Composite *composite, Value value)
{
    for (int i = 0; i < COMPOSITE_RESULTS; i++)
        if (composite->out[i] > value)
            return false;
    return true;
}

static void copy_nodes(Recomputer *r, Value first, Value last)
{
    Graph *g = r->g;
    for (Value value = first; value <= last && !g->failed; value++) {
        if (recompute_is_shared(g, value) || recompute_copy(r, value) != value)
            continue;
        g->position = graph_node(g, value)->position;
        g->label = graph_node(g, value)->label;
        copy_node(r, value, first);
        const Composite *composite = composite_of(g, value);
        if (composite && is_last_result(composite, value))
            composite_record(g, recompute_composite(r, composite));
    }
}

/* The output is itself rebuilt, if the block after this one was inverted too. */
static Value rebuild_input(Recomputer *r, const Recomputed *block)
{
    Value output = r->original == block->output ? r->rebuilt : block->output;
    r->copies = (Table){.arena = r->scratch};
    set_copy(r, block->inverse_input, guarded(r, output));
    copy_nodes(r, block->inverse_input, block->inverse);
    r->original = block->input;
    r->rebuilt = recompute_copy(r, block->inverse);
    return r->rebuilt;
}

void recompute_block(Recomputer *r, const Recomputed *block, Value dy)
{
    r->guard = ir_sum_per_sample(r->g, dy);
    Value input = block->inverse ? rebuild_input(r, block) : 0;
    r->copies = (Table){.arena = r->scratch};
    if (input)
        set_copy(r, block->input, input);
    copy_nodes(r, block->first, block->last);
}
