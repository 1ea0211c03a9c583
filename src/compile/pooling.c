/* Finds the convolutions that nothing reads but a max pool. A product that pools its own sums never
 * stores them, and skips the pixels that no window covers. */
#include "compile/lowerer.h"

static bool is_pool(const Node *node)
{
    return node->op == OP_MAX_POOL || node->op == OP_POOL_WINNER;
}

/* Whether its windows just touch, and have at most two pixels each way. */
static bool tiles_image(const Node *pool, Shape image)
{
    const Window *window = &pool->as.window;
    bool tiles = window->size[0] * window->size[1] > 1;
    for (int axis = 0; axis < 2; axis++)
        tiles &= window->size[axis] <= 2 && window->stride[axis] == window->size[axis] &&
                 window->padding[axis] == 0 &&
                 pool->shape.dim[axis] == image.dim[axis] / window->size[axis];
    return tiles;
}

const Node **lower_find_pools(const Graph *g, Arena *arena)
{
    const Node **pools = ARENA_ARRAY(arena, const Node *, g->nodes.count);
    bool *read_whole = ARENA_ARRAY(arena, bool, g->nodes.count);
    const bool *needed = graph_needed(g, arena);
    VEC_EACH (output, g->outputs)
        read_whole[output->value] = true;
    for (Value value = g->nodes.count - 1; value > 0; value--) {
        const Node *node = graph_node(g, value);
        if (read_whole[value])
            pools[value] = NULL;
        for (int i = 0; needed[value] && i < op_arity(node->op); i++) {
            Value x = node->in[i];
            read_whole[x] |= !is_pool(node) || !tiles_image(node, graph_node(g, x)->shape) ||
                             (pools[x] && !shape_equal(pools[x]->shape, node->shape));
            pools[x] = node;
        }
    }
    return pools;
}
