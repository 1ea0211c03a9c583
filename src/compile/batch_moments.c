/* The decomposition of batch moments reads x twice, and its second sum waits for its first. The
 * mean square gives the variance in one pass. */
#include "compile/rules.h"
#include "ir/build.h"

/* Whether x is the many pixels of a convolution, whose means are of the order of their spread, so
 * that cancellation does no harm. */
static bool takes_one_pass(const Graph *g, Value x)
{
    const Node *node = graph_node(g, x);
    if (node->op == OP_ADD) /* a bias */
        node = graph_node(g, node->in[0]);
    return node->op == OP_CONV && shape_span(node->shape, 0, 2) >= 16;
}

/* Whether the node is a max pool that reads each element of x, or of a multiple of x, once. */
static bool pools_once(const Graph *g, const Node *pool, Value x)
{
    if (pool->op != OP_MAX_POOL)
        return false;
    const Node *input = graph_node(g, pool->in[0]);
    const Window *window = &pool->as.window;
    bool once = pool->in[0] == x || (input->op == OP_MUL && input->in[0] == x);
    for (int axis = 0; axis < 2; axis++)
        once &= window->size[axis] == window->stride[axis] && window->padding[axis] == 0 &&
                input->shape.dim[axis] % window->size[axis] == 0;
    return once;
}

/* Such a pool's window, or NULL. It follows the moments closely if it follows at all. */
static const Window *pool_window(const Graph *g, const Composite *moments)
{
    for (Value value = moments->out[1]; value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        if (pools_once(g, node, moments->in[0]))
            return &node->as.window;
        if (op_is_contraction(node->op))
            break;
    }
    return NULL;
}

/* On a GPU, an image that is also pooled is summed window by window. The sums then join the pool's
 * kernel, and the image is read once. */
static Value channel_mean(Rewriter *r, const Composite *moments, Value terms)
{
    Graph *g = r->g;
    Shape shape = ir_shape(g, terms);
    const Window *window = r->target->architecture ? pool_window(r->source, moments) : NULL;
    Value sum = ir_batch_sum(g, window ? ir_sum_pool(g, terms, *window) : terms, shape.rank - 1);
    Value count =
        ir_scale(g, ir_control(g, CONTROL_LIVE), (double)shape_span(shape, 0, shape.rank - 1));
    return ir_reshape(g, ir_div(g, sum, count), SHAPE(shape_channels(shape)));
}

void rewrite_batch_moments(Rewriter *r, const Composite *moments)
{
    if (!takes_one_pass(r->source, moments->in[0]))
        return;
    Graph *g = r->g;
    Value x = r->copies[moments->in[0]];
    Value mean = channel_mean(r, moments, x);
    Value square = channel_mean(r, moments, ir_mul(g, x, x));
    r->copies[moments->out[0]] = mean;
    r->copies[moments->out[1]] = ir_relu(g, ir_sub(g, square, ir_mul(g, mean, mean)));
}
