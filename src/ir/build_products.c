/* Pools and convolutions. */
#include "ir/build.h"

#include "base/numbers.h"
#include "ir/composites/rescale.h"

#include <inttypes.h>

/* Pools are unrolled into their kernels, tap by tap. */
enum { MAX_POOL_TAPS = 4096 };

static bool check_image(Graph *g, Value x)
{
    if (ir_shape(g, x).rank != 3)
        graph_fail(g, "this needs an image, [height, width, channels], but its input is %s",
                   shape_text(g->arena, ir_shape(g, x)));
    return !g->failed;
}

/* A node that slides `window` over the image x. Fails the graph if the window does not fit. */
static Node slide(Graph *g, Op op, Value x, Window window)
{
    Node node = {.op = op, .in = {ir_batched(g, x)}, .shape = shape_batched(ir_shape(g, x))};
    if (op == OP_CONV)
        node.as.contraction.window = window;
    else
        node.as.window = window;
    for (int axis = 0; axis < 2; axis++)
        node.shape.dim[axis] = window_output(&window, axis, node.shape.dim[axis]);
    if (node.shape.dim[0] < 1 || node.shape.dim[1] < 1)
        graph_fail(g,
                   "a window of %" PRId64 "x%" PRId64
                   " does not fit its input, %s; add padding, or shrink the image less before it",
                   window_reach(&window, 0), window_reach(&window, 1),
                   shape_text(g->arena, ir_shape(g, x)));
    return node;
}

static Value pool(Graph *g, Op op, Value x, Window window)
{
    if (!check_image(g, x))
        return 0;
    if ((int64_t)window.size[0] * window.size[1] > MAX_POOL_TAPS)
        return graph_fail(g, "a pool of %dx%d is past the limit of %d taps; use a global pool",
                          window.size[0], window.size[1], MAX_POOL_TAPS);
    if (window.padding[0] >= window.size[0] || window.padding[1] >= window.size[1])
        return graph_fail(g, "a pool's padding must be less than its size");
    return graph_add(g, slide(g, op, x, window));
}

static Value plain_max_pool(Graph *g, Value x, Window window)
{
    return pool(g, OP_MAX_POOL, x, window);
}

/* The value that x repeats over every pixel, or 0. */
static Value channel_vector(const Graph *g, Value x)
{
    const Node *node = graph_node(g, x);
    bool repeats = node->op == OP_BROADCAST && shape_span(ir_shape(g, node->in[0]), 0, 2) == 1;
    return repeats ? node->in[0] : 0;
}

/* A relu, a bias and a norm's rescaling can follow the pool and give the same result. They and
 * their gradients then touch a fraction of the elements. */
Value ir_max_pool(Graph *g, Value x, Window window)
{
    if (!check_image(g, x))
        return 0;
    if (is_rescaled(g, x))
        return rescale_after_pool(g, x, window, plain_max_pool);
    Node input = *graph_node(g, x);
    if (input.op == OP_RELU)
        return ir_relu(g, ir_max_pool(g, input.in[0], window));
    Value bias = input.op == OP_ADD ? channel_vector(g, input.in[1]) : 0;
    return bias ? ir_add(g, ir_max_pool(g, input.in[0], window), bias)
                : plain_max_pool(g, x, window);
}

Value ir_sum_pool(Graph *g, Value x, Window window)
{
    return pool(g, OP_SUM_POOL, x, window);
}

static bool check_filter(Graph *g, Value x, Value w, const Window *window, bool transposed)
{
    if (!check_image(g, x))
        return false;
    Shape filter = ir_shape(g, w);
    int64_t reads = transposed ? filter.dim[0] : filter.dim[3] * window->groups;
    if (filter.rank != 4 || filter.batched || filter.dim[1] != window->size[0] ||
        filter.dim[2] != window->size[1] || filter.dim[0] % window->groups != 0 ||
        reads != shape_channels(ir_shape(g, x)))
        graph_fail(g, "filters of %s in %d groups do not fit the input %s",
                   shape_text(g->arena, filter), window->groups,
                   shape_text(g->arena, ir_shape(g, x)));
    return !g->failed;
}

Value ir_conv(Graph *g, Value x, Value w, Window window)
{
    if (!check_filter(g, x, w, &window, false))
        return 0;
    Node node = slide(g, OP_CONV, x, window);
    node.in[1] = w;
    node.shape.dim[2] = ir_shape(g, w).dim[0];
    return graph_add(g, node);
}

Value ir_conv_transpose(Graph *g, Value x, Value w, Window window)
{
    if (!check_filter(g, x, w, &window, true))
        return 0;
    Node node = {.op = OP_CONV, .in = {ir_batched(g, x), w}};
    node.shape = shape_batched(ir_shape(g, x));
    node.as.contraction = (Contraction){GIVES_X, window};
    for (int axis = 0; axis < 2; axis++)
        node.shape.dim[axis] = (node.shape.dim[axis] - 1) * window.stride[axis] +
                               window_reach(&window, axis) - 2 * (int64_t)window.padding[axis];
    if (min64(node.shape.dim[0], node.shape.dim[1]) < 1)
        return graph_fail(g, "the padding leaves nothing of the output; use less");
    node.shape.dim[2] = ir_shape(g, w).dim[3] * window.groups;
    return graph_add(g, node);
}

Value ir_result(Graph *g, Value product, int number, Shape shape)
{
    return graph_add(g, (Node){OP_RESULT, {product}, shape, .as.result = number});
}
