#include "compile/passes.h"

#include "compile/implementation.h"

#include <inttypes.h>

static bool check_size(const Compiler *c, const Node *node, Error *error)
{
    int batch_size = c->plan->batch_size;
    int64_t count = shape_count(node->shape);
    return !node->shape.batched || count * batch_size <= INT32_MAX ||
           error_at(error, node->position,
                    "a batch of %d values of %s is past the GPU's limit of %d elements; a batch "
                    "size of %" PRId64 " is within it",
                    batch_size, shape_text(c->scratch, node->shape), INT32_MAX, INT32_MAX / count);
}

/* A GPU kernel numbers the elements of a whole batch with 32 bits. Only cuBLASLt and the
 * cross-entropy use 64, and those are all that touch a language model's logits. */
static bool check_sizes(const Compiler *c, Error *error)
{
    const Graph *g = c->graph;
    const bool *needed = graph_needed(g, c->scratch);
    for (Value value = 1; c->plan->target.architecture && value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        const Product *product = compiler_product(c, node->op == OP_RESULT ? node->in[0] : value);
        if (!needed[value] || (product && (product->implementation == &cublaslt_implementation ||
                                           product->op == OP_CROSS_ENTROPY)))
            continue;
        for (int i = 0; i < op_arity(node->op); i++)
            if (!check_size(c, graph_node(g, node->in[i]), error))
                return false;
        if (!check_size(c, node, error))
            return false;
    }
    return true;
}

bool passes_run(Arena *arena, Plan *plan, Table *too_large, Error *error)
{
    Arena scratch = {0};
    Compiler c = {
        arena, &scratch, plan, too_large, .product_of.arena = &scratch, .noted.arena = &scratch};
    plan->indices = index_pool(arena);
    plan->outputs = ARENA_ARRAY(arena, int, plan->graph->outputs.count);
    plan->shadowed = ARENA_ARRAY(arena, bool, plan->graph->state->slots.count);
    plan->engine = ENGINE_LIBRARY;
    bool ok = pass_lower(&c, error) && check_sizes(&c, error);
    if (ok) {
        pass_materialize(&c);
        pass_make_steps(&c);
        pass_fuse(&c);
        pass_protect_state(&c);
    }
    if (ok && plan->target.architecture) {
        pass_sum_columns(&c);
        pass_schedule(&c);
        ok =
            pass_launch(&c) ||
            error_set(error, STATUS_INPUT,
                      "the resident engine cannot run this model: the values that it keeps are too "
                      "large together; use engine: auto");
    }
    if (ok)
        pass_place(&c);
    arena_free(&scratch);
    return ok;
}
