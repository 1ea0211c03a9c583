/* Finds the convolutions that nothing reads but a max pool. A product that pools its own sums never
 * stores them, and skips the pixels that no window covers. Nor need its gradients have the pool's
 * gradient stored at full size. */
#include "compile/lowerer.h"

static bool is_pool(const Node *node)
{
    return node->op == OP_MAX_POOL || node->op == OP_POOL_WINNER;
}

/* Whether its windows just touch, and have at most two pixels each way. */
static bool tiles_image(const Window *window, Shape pooled, Shape image)
{
    bool tiles = window->size[0] * window->size[1] > 1;
    for (int axis = 0; axis < 2; axis++)
        tiles &= window->size[axis] <= 2 && window->stride[axis] == window->size[axis] &&
                 window->padding[axis] == 0 &&
                 pooled.dim[axis] == image.dim[axis] / window->size[axis];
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
            read_whole[x] |= !is_pool(node) ||
                             !tiles_image(&node->as.window, node->shape, graph_node(g, x)->shape) ||
                             (pools[x] && !shape_equal(pools[x]->shape, node->shape));
            pools[x] = node;
        }
    }
    return pools;
}

static int place_of_dy(const Product *product)
{
    return contraction_operand(product->gives, 1) == GIVES_Y;
}

const Node *lower_find_pool_gradient(const Plan *plan, const Product *product)
{
    const Graph *g = plan->graph;
    if (product->gives == GIVES_Y)
        return NULL;
    const Node *dy = graph_node(g, graph_node(g, product->source)->in[place_of_dy(product)]);
    if (dy->op != OP_MAX_POOL_GRAD)
        return NULL;
    const Window *window = &dy->as.window;
    return window->size[0] == 2 && window->size[1] == 2 &&
                   tiles_image(window, graph_node(g, dy->in[0])->shape, dy->shape) &&
                   shape_channels(dy->shape) % target_chunk_elements(&plan->target) == 0
               ? dy
               : NULL;
}

void lower_pool_gradient(Lowerer *l, Node *node, const Product *product)
{
    const Node *dy = lower_find_pool_gradient(l->c->plan, product);
    Shape pooled = graph_node(l->source, dy->in[0])->shape;
    node->op = OP_POOLED_CONV_GRAD;
    node->in[place_of_dy(product)] = lower_operand(l, dy->in[0], pooled, lower_operand_storage(l));
    Value winner = l->lowered[dy->in[1]];
    node->in[2] = graph_node(l->g, winner)->op == OP_POOL_WINNER
                      ? winner
                      : lower_in_memory(l, winner, STORAGE_U8);
}
