/* The decomposition of batch moments reads x twice, and its second sum waits for its first. For an
 * image, the sums of d and of d^2 give both moments in one pass, where d is x less a shift.
 *
 * The variance is then a difference, whose error is about 1e-7 of the square of d's mean. So unless
 * x is known to lie near zero, the shift must be near x's mean. */
#include "compile/rules.h"
#include "ir/build.h"
#include "ir/composites/rescale.h"

#include <math.h>

/* With fewer pixels the second pass costs only its wait for the first. That is still worth saving
 * on a GPU, unless full precision is asked for. */
enum { LEAST_PIXELS = 16 };

/* Enough for standardised bytes. The error then stays well below a norm's default eps. */
static const double NEAR_ZERO = 8;

/* The size of a literal's largest element, or with a `power` of -1, of its inverse's. */
static double largest_element(const Graph *g, Value value, double power)
{
    const Node *node = graph_node(g, value);
    while (node->op == OP_BROADCAST || node->op == OP_RESHAPE)
        node = graph_node(g, node->in[0]);
    if (node->op != OP_LITERAL)
        return node->op == OP_CONST ? pow(fabs(node->as.number), power) : INFINITY;
    double largest = 0;
    for (int64_t i = 0; i < shape_count(node->shape); i++)
        largest = fmax(largest, pow(fabs((double)node->as.values[i]), power));
    return largest;
}

/* Roughly how far from zero a value's mean may be, given that of each earlier value. Floats from a
 * file and learned biases may be anywhere. */
static double magnitude_of(const Rewriter *r, Value value)
{
    const Node *node = graph_node(r->source, value);
    const double *before = r->magnitudes;
    if (is_rescaled(r->source, value))
        return 1;
    switch (node->op) {
    case OP_CONST:
    case OP_LITERAL:
        return largest_element(r->source, value, 1);
    case OP_FIELD:
        return node->storage == STORAGE_U8 ? UINT8_MAX : INFINITY;
    case OP_STATE:
    case OP_EXP:
    case OP_POW:
        return INFINITY;
    case OP_LESS:
    case OP_EQUAL:
    case OP_SIGMOID:
    case OP_TANH:
    case OP_ERF:
    case OP_RANDOM:
        return 1;
    case OP_CONV:
    case OP_MATMUL:
        /* Rounding to bf16 loses the spread of a distant value long before these sums would. */
        return r->target->architecture && r->target->precision == PRECISION_BF16
                   ? 1
                   : before[node->in[0]];
    case OP_SUM:
    case OP_SUM_POOL:
        return before[node->in[0]] * (double)shape_count(ir_shape(r->source, node->in[0])) /
               (double)shape_count(node->shape);
    case OP_LOOKUP:
        return before[node->in[0]];
    case OP_MUL:
        return before[node->in[0]] * before[node->in[1]];
    case OP_DIV:
        return before[node->in[0]] * largest_element(r->source, node->in[1], -1);
    default:
        break;
    }
    double largest = 0;
    for (int i = 0; i < op_arity(node->op); i++)
        largest = fmax(largest, before[node->in[i]]);
    return largest;
}

static bool is_near_zero(Rewriter *r, Value x)
{
    for (; r->measured < x; r->measured++) {
        double magnitude = magnitude_of(r, r->measured + 1);
        r->magnitudes[r->measured + 1] = isnan(magnitude) ? INFINITY : magnitude;
    }
    return r->magnitudes[x] <= NEAR_ZERO;
}

/* Whether a shift near each channel's mean is known before the batch is, as a bias is. `*shift` is
 * that value, or 0 if x lies near zero as it is. */
static bool find_known_shift(Rewriter *r, Value source, Value *shift)
{
    const Node *node = graph_node(r->source, source);
    Shape channels = SHAPE(shape_channels(node->shape));
    *shift = 0;
    if (is_near_zero(r, source))
        return true;
    const Node *added = graph_node(r->source, node->in[1]);
    if (node->op != OP_ADD || added->op != OP_BROADCAST || !is_near_zero(r, node->in[0]))
        return false;
    Shape bias = ir_shape(r->source, added->in[0]);
    if (bias.batched || shape_count(bias) != channels.dim[0] ||
        shape_channels(bias) != channels.dim[0])
        return false;
    *shift = ir_reshape(r->g, rewriter_operand(r, added->in[0]), channels);
    return true;
}

/* Where no shift is known, as in the first norm over unscaled data, the batch's mean of the middle
 * pixel serves. */
static Value pixel_mean(Rewriter *r, Value source)
{
    Graph *g = r->g;
    const Node *node = graph_node(r->source, source);
    Shape channels = SHAPE(shape_channels(node->shape));
    Value pixel = rewriter_operand(r, source);
    for (int axis = 0; axis < node->shape.rank - 1; axis++)
        pixel = ir_slice(g, pixel, axis, node->shape.dim[axis] / 2, node->shape.dim[axis] / 2 + 1);
    return ir_batch_mean(g, ir_reshape(g, pixel, channels), 0);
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

/* The window of such a pool over the moments' x, or NULL. The search stops at the next
 * contraction. */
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
    Graph *g = r->g;
    Shape shape = ir_shape(r->source, moments->in[0]);
    bool few_pixels = shape_span(shape, 0, shape.rank - 1) < LEAST_PIXELS;
    if (few_pixels && (!r->target->architecture || r->target->precision == PRECISION_FP32))
        return;
    Value shift = 0;
    if (!find_known_shift(r, moments->in[0], &shift)) {
        if (few_pixels)
            return;
        shift = pixel_mean(r, moments->in[0]);
    }
    Value x = rewriter_operand(r, moments->in[0]);
    Value d = shift ? ir_sub(g, x, shift) : x;
    Value mean = channel_mean(r, moments, d);
    Value square = channel_mean(r, moments, ir_mul(g, d, d));
    r->copies[moments->out[0]] = shift ? ir_add(g, shift, mean) : mean;
    r->copies[moments->out[1]] = ir_relu(g, ir_sub(g, square, ir_mul(g, mean, mean)));
}
