#include "compile/storage.h"

#include "compile/passes.h"

/* A matmul with fewer outputs is bound by its operands, so a bf16 result would save nothing. */
enum { LEAST_BF16_WIDTH = 64 };

/* The precision that a value inherits. Where its operands differ, the later in this list wins. */
typedef enum { FROM_NOTHING, FROM_BF16, FROM_FP32 } Origin;

static bool rounds_operands(Op op)
{
    return op_is_contraction(op) || op == OP_RECUR || op == OP_ATTENTION || op == OP_CROSS_ENTROPY;
}

static bool *find_visible(const Graph *g, Arena *arena)
{
    bool *visible = ARENA_ARRAY(arena, bool, g->nodes.count);
    VEC_EACH (meter, g->meters)
        visible[meter->value] = true;
    VEC_EACH (output, g->outputs)
        visible[output->value] = true;
    for (Value value = g->nodes.count - 1; value > 0; value--) {
        const Node *node = graph_node(g, value);
        for (int i = 0; visible[value] && !rounds_operands(node->op) && i < op_arity(node->op); i++)
            visible[node->in[i]] = true;
    }
    return visible;
}

static Origin origin_of(const Graph *g, const Node *node, const Origin *origins)
{
    if (node->op == OP_RESULT && graph_node(g, node->in[0])->op == OP_ATTENTION)
        return FROM_FP32; /* the log totals */
    if (op_is_contraction(node->op) || node->op == OP_ATTENTION || node->op == OP_ATTENTION_GRAD)
        return node->op == OP_CONV || shape_channels(node->shape) >= LEAST_BF16_WIDTH ? FROM_BF16
                                                                                      : FROM_FP32;
    if (node->op == OP_RECUR || node->op == OP_RECUR_GRAD)
        return FROM_BF16;
    /* A bias or a statistic leaves the type of what it acts on. */
    if (node->op == OP_BROADCAST || node->op == OP_CONST)
        return FROM_NOTHING;
    if (op_kind(node->op) == OP_KIND_SOURCE || node->op == OP_LOOKUP ||
        (op_kind(node->op) == OP_KIND_REDUCTION && !reduction_is_unrolled(g, node)))
        return FROM_FP32;
    Origin origin = FROM_NOTHING;
    for (int i = 0; i < op_arity(node->op); i++)
        origin = origins[node->in[i]] > origin ? origins[node->in[i]] : origin;
    /* A mask has no digits to lose. */
    bool is_mask = node->op == OP_LESS || node->op == OP_EQUAL || node->op == OP_POOL_WINNER;
    return is_mask && origin == FROM_FP32 ? FROM_NOTHING : origin;
}

void pass_choose_storage(Graph *g)
{
    Arena scratch = {0};
    const bool *visible = find_visible(g, &scratch);
    Origin *origins = ARENA_ARRAY(&scratch, Origin, g->nodes.count);
    for (Value value = 1; value < g->nodes.count; value++) {
        Node *node = &g->nodes.items[value];
        origins[value] = origin_of(g, node, origins);
        if (origins[value] == FROM_BF16 && (visible[value] || !node->shape.batched))
            origins[value] = FROM_FP32;
        if (origins[value] == FROM_BF16)
            node->storage = STORAGE_BF16;
    }
    arena_free(&scratch);
}
