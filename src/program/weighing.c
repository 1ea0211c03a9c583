#include "program/weighing.h"

/* For each node up to `last`, the share that it depends on within its sample, or 0. NULL if there
 * are none at all. */
static const Value *find_shares(Lowering *lw, Arena *arena, Value last)
{
    if (!lw->has_shares || lw->graph->failed)
        return NULL;
    Value *shares = ARENA_ARRAY(arena, Value, last + 1);
    for (Value value = 1; value <= last; value++) {
        const Node *node = graph_node(lw->graph, value);
        const Facts *facts = lowering_facts(lw, value);
        /* A comparison has its own terms, whatever means its prediction was made from. */
        bool inherits = node->shape.batched && !facts->compares;
        shares[value] = facts->share;
        for (int i = 0; inherits && !shares[value] && i < op_arity(node->op); i++)
            shares[value] = shares[node->in[i]];
    }
    return shares;
}

static Value average_share(Lowering *lw, Value share)
{
    Value average = ir_batch_mean(lw->graph, share, 0);
    return lw->has_ranks ? ir_ranks_mean(lw->graph, average) : average;
}

enum { MAX_DEPTH = 16 }; /* of sums within sums, whose terms may double at each level */

/* Whether the value only adds up other terms, or scales one by a constant. */
static bool has_terms(Lowering *lw, Value value, int depth)
{
    const Graph *g = lw->graph;
    Node node = *graph_node(g, value);
    bool scales = (node.op == OP_MUL && ir_is_const(g, node.in[0], NULL)) ||
                  ((node.op == OP_MUL || node.op == OP_DIV) && ir_is_const(g, node.in[1], NULL));
    bool linear = node.op == OP_ADD || node.op == OP_SUB || node.op == OP_NEG ||
                  node.op == OP_RESHAPE || scales;
    return linear && depth < MAX_DEPTH && !lowering_facts(lw, value)->share;
}

/* A term that has nothing to do with the mask keeps its weight of 1. */
static Value weigh(Lowering *lw, const Value *shares, Value value, int depth)
{
    Graph *g = lw->graph;
    Node node = *graph_node(g, value);
    if (!shares[value])
        return value;
    if (has_terms(lw, value, depth)) {
        for (int i = 0; i < op_arity(node.op); i++)
            node.in[i] = weigh(lw, shares, node.in[i], depth + 1);
        return graph_add(g, node);
    }
    Value share = shares[value];
    Value weight = ir_div(g, share, ir_max(g, average_share(lw, share), ir_const(g, 1e-30)));
    return ir_select(g, share, ir_mul(g, value, weight), ir_const(g, 0));
}

Value weighing_apply(Lowering *lw, Value value)
{
    Arena scratch = {0};
    const Value *shares = find_shares(lw, &scratch, value);
    Value weighed = shares ? weigh(lw, shares, value, 0) : value;
    arena_free(&scratch);
    return weighed;
}

Value weighing_of_batch(Lowering *lw, Value value)
{
    Arena scratch = {0};
    const Value *shares = find_shares(lw, &scratch, value);
    Value weight = shares && shares[value] ? average_share(lw, shares[value]) : 0;
    arena_free(&scratch);
    return weight;
}

static bool is_all_of_share(Lowering *lw, const Value *shares, Value value, Value share, int depth)
{
    const Node *node = graph_node(lw->graph, value);
    if (!has_terms(lw, value, depth))
        return node->op == OP_CONST || shares[value] == share;
    for (int i = 0; i < op_arity(node->op); i++)
        if (!is_all_of_share(lw, shares, node->in[i], share, depth + 1))
            return false;
    return true;
}

Value weighing_of_all_terms(Lowering *lw, Value value)
{
    Arena scratch = {0};
    const Value *shares = find_shares(lw, &scratch, value);
    bool alike = shares && shares[value] && is_all_of_share(lw, shares, value, shares[value], 0);
    Value weight = alike ? average_share(lw, shares[value]) : 0;
    arena_free(&scratch);
    return weight;
}
