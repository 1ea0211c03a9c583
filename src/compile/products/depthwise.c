/* A convolution with one filter for each channel, written out tap by tap. It has too little
 * arithmetic for tensor cores. As ordinary kernels it takes the norm and the activation before it
 * into its loads, and the statistics after it into its stores. It also loads each pixel again for
 * every tap, so a large layer is left to sliding_depthwise.c. */
#include "compile/products/depthwise.h"

#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "ir/build.h"

enum { MOST_TAPS = 49 };
static const double FLOPS_PER_US = 3e4;

bool depthwise_is(const Target *target, const Product *product)
{
    int groups = product->window.groups;
    return target->architecture && product->op == OP_CONV && groups > 1 &&
           product->shapes.x.dim[2] == groups && product->shapes.y.dim[2] == groups;
}

static bool handles(const Target *target, const Product *product)
{
    const Window *window = &product->window;
    bool regular = true;
    for (int axis = 0; axis < 2; axis++)
        regular &= window->stride[axis] == 1 || window->dilation[axis] == 1;
    return depthwise_is(target, product) && regular &&
           (int64_t)window->size[0] * window->size[1] <= MOST_TAPS;
}

static double cost(const Plan *plan, const Product *product)
{
    return cost_repeats(plan, product->shapes) * contraction_flops(OP_CONV, product->shapes) /
           FLOPS_PER_US;
}

/* For each pixel of y, the pixel of x at one tap. */
static Value tap_of(Lowerer *l, const Product *product, Value x, const int *tap)
{
    Window window = window_square(1, 1);
    for (int axis = 0; axis < 2; axis++) {
        window.stride[axis] = product->window.stride[axis];
        window.padding[axis] =
            product->window.padding[axis] - tap[axis] * product->window.dilation[axis];
    }
    return graph_add(l->g, (Node){OP_PATCHES, {x}, product->shapes.y, .as.window = window});
}

Value depthwise_taps_first(Lowerer *l, Value source)
{
    Shape shape = ir_shape(l->source, source);
    Value w = ir_reshape(l->g, l->lowered[source], SHAPE(shape.dim[0], shape.dim[1], shape.dim[2]));
    return lower_in_memory(l, ir_transpose(l->g, w, (const int[]){1, 2, 0}),
                           lower_operand_storage(l));
}

static Value add_term(Graph *g, Value total, Value term)
{
    return total ? ir_add(g, total, term) : term;
}

static Value lower_y(Lowerer *l, const Product *product, Value x, Value w)
{
    Graph *g = l->g;
    const int *size = product->window.size;
    Value total = 0;
    for (int k = 0; k < size[0] * size[1]; k++) {
        const int tap[] = {k / size[1], k % size[1]};
        Value weight = ir_slice(g, ir_slice(g, w, 0, tap[0], tap[0] + 1), 1, tap[1], tap[1] + 1);
        total = add_term(g, total, ir_mul(g, tap_of(l, product, x, tap), weight));
    }
    return total;
}

/* For each pixel of x, its weight in the window that is `back` windows before the last to cover it.
 * That repeats with the stride. */
static Value weights_behind(Graph *g, const Product *product, Value w, const int *back)
{
    const Window *window = &product->window;
    const int64_t *extent = product->shapes.x.dim;
    const int *stride = window->stride;
    int64_t repeats[2];
    for (int axis = 0; axis < 2; axis++) {
        w = ir_pad(g, w, axis, 0, round_up(window->size[axis], stride[axis]) - window->size[axis]);
        w = ir_slice(g, w, axis, (int64_t)back[axis] * stride[axis],
                     (int64_t)(back[axis] + 1) * stride[axis]);
        repeats[axis] = ceil_div(extent[axis] + window->padding[axis], stride[axis]);
    }
    if (stride[0] == 1 && stride[1] == 1)
        return w;
    w = ir_reshape(g, w, SHAPE(1, stride[0], 1, stride[1], extent[2]));
    w = ir_broadcast(g, w, SHAPE(repeats[0], stride[0], repeats[1], stride[1], extent[2]));
    w = ir_reshape(g, w, SHAPE(repeats[0] * stride[0], repeats[1] * stride[1], extent[2]));
    for (int axis = 0; axis < 2; axis++)
        w = ir_slice(g, w, axis, window->padding[axis], window->padding[axis] + extent[axis]);
    return w;
}

/* For each pixel of x, the pixel of y whose window is `back` windows before the last to cover it.
 * The gradient of a pool whose windows just touch spreads y over x in the same way. */
static Value window_behind(Graph *g, const Product *product, Value y, const int *back)
{
    const Window *window = &product->window;
    Node spread = {OP_SUM_POOL_GRAD, {y}, product->shapes.x, .as.window = window_square(1, 1)};
    for (int axis = 0; axis < 2; axis++) {
        spread.as.window.size[axis] = spread.as.window.stride[axis] = window->stride[axis];
        spread.as.window.padding[axis] =
            window->padding[axis] - back[axis] * window->stride[axis] * window->dilation[axis];
    }
    return graph_add(g, spread);
}

/* Each pixel gathers from the windows that cover it. */
static Value lower_x(Lowerer *l, const Product *product, Value y, Value w)
{
    Graph *g = l->g;
    const Window *window = &product->window;
    int across = (int)ceil_div(window->size[1], window->stride[1]);
    Value total = 0;
    for (int k = 0; k < ceil_div(window->size[0], window->stride[0]) * across; k++) {
        const int back[] = {k / across, k % across};
        total = add_term(
            g, total,
            ir_mul(g, window_behind(g, product, y, back), weights_behind(g, product, w, back)));
    }
    return total;
}

/* A sum for each tap. They read the same values, and so fuse into one kernel. With no stride it is
 * dy that is shifted for each tap, as it is for x's gradient, which then joins that kernel too. */
static Value lower_w(Lowerer *l, const Product *product, Value x, Value y)
{
    Graph *g = l->g;
    const int *size = product->window.size;
    bool strided = product->window.stride[0] > 1 || product->window.stride[1] > 1;
    Value taps = 0;
    for (int k = 0; k < size[0] * size[1]; k++) {
        const int tap[] = {k / size[1], k % size[1]};
        Value terms = strided ? ir_mul(g, tap_of(l, product, x, tap), y)
                              : ir_mul(g, x, window_behind(g, product, y, tap));
        Value sum = ir_reshape(g, lower_batch_sum(l, terms, 2, SUM_FOR_EFFECTS),
                               SHAPE(product->window.groups, 1));
        taps = taps ? ir_concat(g, taps, sum, 1) : sum;
    }
    return ir_reshape(g, taps, product->shapes.w);
}

/* Every tap reads y's gradient, so that is in memory. */
static Value lower(Lowerer *l, Node node, Product product)
{
    Storage storage = lower_operand_storage(l);
    if (product.gives == GIVES_W)
        return lower_w(l, &product, l->lowered[node.in[0]],
                       lower_operand(l, node.in[1], product.shapes.y, storage));
    Value w = depthwise_taps_first(l, node.in[1]);
    Value result =
        product.gives == GIVES_Y
            ? lower_y(l, &product, l->lowered[node.in[0]], w)
            : lower_x(l, &product, lower_operand(l, node.in[0], product.shapes.y, storage), w);
    return lower_in_memory(l, result, storage);
}

const Implementation depthwise_implementation = {"depthwise", RUNS_AS_KERNELS, .handles = handles,
                                                 .cost = cost, .lower = lower};
