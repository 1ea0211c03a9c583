/* Attention, and its gradient. The gradient is a composite too, which finds the weights again from
 * the log totals. A target that has kernels for both therefore never stores a weight, and its
 * memory grows with the steps and not with their square. */
#include "base/numbers.h"
#include "ir/build.h"
#include "ir/composite.h"

/* Far below any score, and finite even in bf16. */
static const double HIDDEN = -1e30;

/* The heads that share a key head are stacked, so that each product is one matrix for each key
 * head: q is [G, H / G * steps, D], and k and v are [G, keys, D]. */
typedef struct {
    Graph *g;
    Attention a;
    Value q, k, v, length;
    Shape weights; /* [H, steps, keys] */
} Heads;

/* `heads` heads of x from column `start`, as [G, heads / G * steps, D]. */
static Value split(Graph *g, const Attention *a, Value x, int start, int heads)
{
    int64_t steps = ir_shape(g, x).dim[0];
    x = ir_slice(g, x, 1, start, start + (int64_t)heads * a->head_size);
    x = ir_transpose(g, ir_reshape(g, x, SHAPE(steps, heads, a->head_size)),
                     (const int[]){1, 0, 2});
    return ir_reshape(g, x, SHAPE(a->key_heads, heads / a->key_heads * steps, a->head_size));
}

/* Undoes that. */
static Value merge(const Heads *h, Value x, int heads)
{
    Graph *g = h->g;
    int64_t width = (int64_t)heads * h->a.head_size;
    int64_t steps = shape_count(ir_shape(g, x)) / width;
    x = ir_reshape(g, x, SHAPE(heads, steps, h->a.head_size));
    return ir_reshape(g, ir_transpose(g, x, (const int[]){1, 0, 2}), SHAPE(steps, width));
}

static Heads heads_of(Graph *g, const Composite *composite)
{
    const Attention *a = &composite->attention;
    Value queries = composite->in[ATTENTION_QUERIES];
    Value pairs = a->key_start ? queries : composite->in[ATTENTION_PAIRS];
    Heads h = {g, *a, .length = composite->in[ATTENTION_LENGTH]};
    h.q = split(g, a, queries, 0, a->heads);
    h.k = split(g, a, pairs, a->key_start, a->key_heads);
    h.v = split(g, a, pairs, a->key_start + a->key_heads * a->head_size, a->key_heads);
    h.weights =
        shape_batched(SHAPE(a->heads, ir_shape(g, queries).dim[0], ir_shape(g, pairs).dim[0]));
    return h;
}

/* The dot product of each row of x with each of y, in the shape of the weights. */
static Value dot_products(const Heads *h, Value x, Value y)
{
    return ir_reshape(h->g, ir_batched_matmul(h->g, x, ir_transpose_matrices(h->g, y)), h->weights);
}

/* Something in the shape of the weights, as one matrix for each key head. */
static Value stacked(const Heads *h, Value x)
{
    int64_t rows = h->weights.dim[1] * (h->a.heads / h->a.key_heads);
    return ir_reshape(h->g, x, SHAPE(h->a.key_heads, rows, h->weights.dim[2]));
}

static Value scores(const Heads *h)
{
    Graph *g = h->g;
    int64_t steps = h->weights.dim[1];
    Value scaled = ir_scale(g, dot_products(h, h->q, h->k), h->a.scale);
    Value seen = h->length;
    double length = 0;
    if (!h->a.causal && ir_is_const(g, seen, &length) && length >= (double)h->weights.dim[2])
        return scaled;
    if (h->a.causal)
        seen = ir_min(g, seen, ir_reshape(g, ir_shift(g, ir_iota(g, steps), 1), SHAPE(steps, 1)));
    Value visible = ir_less(g, ir_iota(g, h->weights.dim[2]), seen);
    return ir_select(g, visible, scaled, ir_const(g, HIDDEN));
}

static Value after_dropout(const Heads *h, Value x)
{
    Graph *g = h->g;
    if (h->a.dropout == 0)
        return x;
    Shape drawn = h->weights;
    drawn.dim[2] = round_up(drawn.dim[2], ATTENTION_DRAWS);
    Value noise = ir_slice(g, ir_uniform(g, drawn, h->a.stream), 2, 0, h->weights.dim[2]);
    Value dropped = ir_less(g, noise, ir_const(g, h->a.dropout));
    return ir_select(g, dropped, ir_const(g, 0), ir_scale(g, x, 1 / (1.0 - h->a.dropout)));
}

/* Each result ends in a stop_grad, which no later view looks through. Otherwise a slice of the
 * result would read the decomposition, and keep it alive. */
static void decompose_gradient(Graph *g, Composite *gradient)
{
    Heads h = heads_of(g, gradient);
    Shape column = SHAPE(h.a.heads, h.weights.dim[1], 1);
    Value dy = split(g, &h.a, gradient->in[ATTENTION_DY], 0, h.a.heads);
    Value log_total = ir_reshape(g, gradient->in[ATTENTION_LOG_TOTAL], column);
    Value delta = ir_reshape(g, gradient->in[ATTENTION_DELTA], column);
    Value weights = ir_exp(g, ir_sub(g, scores(&h), log_total));
    Value excess = ir_sub(g, after_dropout(&h, dot_products(&h, dy, h.v)), delta);
    Value dscores = stacked(&h, ir_scale(g, ir_mul(g, weights, excess), h.a.scale));
    Value kept = stacked(&h, after_dropout(&h, weights));

    Value dq = merge(&h, ir_batched_matmul(g, dscores, h.k), h.a.heads);
    Value dk =
        merge(&h, ir_batched_matmul(g, ir_transpose_matrices(g, dscores), h.q), h.a.key_heads);
    Value dv = merge(&h, ir_batched_matmul(g, ir_transpose_matrices(g, kept), dy), h.a.key_heads);
    Value dpairs = ir_concat(g, dk, dv, 1);
    gradient->out[0] = ir_stop_grad(g, h.a.key_start ? ir_concat(g, dq, dpairs, 1) : dq);
    gradient->out[1] = h.a.key_start ? 0 : ir_stop_grad(g, dpairs);
}

static Value attention_gradient(Graph *g, const Composite *attention, const Value *dy, int input)
{
    const Attention *a = &attention->attention;
    Value y = attention->out[0];
    int64_t steps = ir_shape(g, y).dim[0];
    Value terms = ir_reshape(g, ir_mul(g, dy[0], y), SHAPE(steps, a->heads, a->head_size));
    Value sums = ir_reshape(g, ir_sum(g, terms, 2, 1), SHAPE(steps, a->heads));

    Composite gradient = *attention;
    gradient.kind = &attention_gradient_composite;
    gradient.in[ATTENTION_DY] = dy[0];
    gradient.in[ATTENTION_LOG_TOTAL] = attention->out[1];
    gradient.in[ATTENTION_DELTA] = ir_transpose_matrices(g, sums);
    decompose_gradient(g, &gradient);
    composite_record(g, gradient);
    return gradient.out[input];
}

const CompositeKind attention_composite = {attention_gradient};
const CompositeKind attention_gradient_composite = {0};

/* The division by the totals comes last, so that y too is a node that no view looks through. */
Value ir_attention(Graph *g, Value queries, Value pairs, Value length, Attention attention)
{
    int64_t keys = ir_shape(g, pairs ? pairs : queries).dim[0];
    attention.key_start = pairs ? 0 : attention.heads * attention.head_size;
    Composite composite = {&attention_composite, .attention = attention};
    composite.in[ATTENTION_QUERIES] = ir_batched(g, queries);
    composite.in[ATTENTION_PAIRS] = pairs ? ir_batched(g, pairs) : 0;
    composite.in[ATTENTION_LENGTH] =
        ir_batched(g, length ? ir_stop_grad(g, length) : ir_const(g, (double)keys));
    if (g->failed)
        return 0;

    Heads h = heads_of(g, &composite);
    Shape by_head = SHAPE(attention.heads, h.weights.dim[1]);
    Value all = scores(&h);
    Value largest = ir_largest(g, all, 2, 1);
    Value weights = ir_exp(g, ir_sub(g, all, largest));
    Value total = ir_sum(g, weights, 2, 1);
    Value mixed = ir_batched_matmul(g, stacked(&h, after_dropout(&h, weights)), h.v);
    Value divisor = ir_broadcast(
        g, total, shape_batched(SHAPE(attention.heads, h.weights.dim[1], attention.head_size)));
    composite.out[1] =
        ir_add(g, ir_reshape(g, largest, by_head), ir_log(g, ir_reshape(g, total, by_head)));
    composite.out[0] =
        ir_div(g, merge(&h, mixed, attention.heads), merge(&h, divisor, attention.heads));
    composite_record(g, composite);
    return composite.out[0];
}

static Value some_heads(Graph *g, const Attention *a, Value x, int first, int count)
{
    return ir_slice(g, x, 1, (int64_t)first * a->head_size,
                    (int64_t)(first + count) * a->head_size);
}

Value ir_attention_in_parts(Graph *g, Value queries, Value pairs, Value length, Attention attention,
                            int key_heads)
{
    if (key_heads >= attention.key_heads)
        return ir_attention(g, queries, pairs, length, attention);
    int group = attention.heads / attention.key_heads;
    Value source = pairs ? pairs : queries;
    int first_key = pairs ? 0 : attention.heads;
    Value y = 0;
    for (int done = 0; done < attention.key_heads; done += key_heads) {
        Attention a = attention;
        a.key_heads = (int)min64(key_heads, attention.key_heads - done);
        a.heads = a.key_heads * group;
        a.stream += (uint32_t)done;
        Value q = some_heads(g, &a, queries, done * group, a.heads);
        Value k = some_heads(g, &a, source, first_key + done, a.key_heads);
        Value v = some_heads(g, &a, source, first_key + attention.key_heads + done, a.key_heads);
        Value kv = ir_concat(g, k, v, 1);
        Value part = pairs ? ir_attention(g, q, kv, length, a)
                           : ir_attention(g, ir_concat(g, q, kv, 1), 0, length, a);
        y = y ? ir_concat(g, y, part, 1) : part;
    }
    return y;
}
