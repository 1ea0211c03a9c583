/* Building a graph. Each call checks its shapes, and on a mismatch fails the graph with a message
 * fit for a user. Calls also simplify (constants fold, views cancel), so the result need not be a
 * node of the op asked for. A negative axis counts from the last.
 *
 * C leaves the order in which arguments are evaluated open, so node numbers may differ between
 * compilers. Nothing that reaches a file or a random stream may depend on them. */
#pragma once

#include "ir/graph.h"

Shape ir_shape(const Graph *g, Value x);
/* Whether every element is one known number. `number` may be NULL. */
bool ir_is_const(const Graph *g, Value x, double *number);

/* Sources */

Value ir_const(Graph *g, double number);
Value ir_full(Graph *g, Shape shape, double number);
/* Unbatched; copies the values. A literal lives in memory and not in generated code, so a scalar
 * that people sweep, such as the learning rate, is best made one: the cached kernels then serve. */
Value ir_literal(Graph *g, Shape shape, const float *values);
Value ir_state(Graph *g, int slot);
/* Batched. `storage` is any but STORAGE_BF16. */
Value ir_field(Graph *g, int column, Shape shape, Storage storage);
/* What a value from ir_field is in each row's partner. */
Value ir_partner(Graph *g, Value field);
/* In (0, 1), fresh for each batch, and for each row if the shape is batched. Equal streams give
 * equal numbers. */
Value ir_uniform(Graph *g, Shape shape, uint32_t stream);
Value ir_normal(Graph *g, Shape shape, uint32_t stream);
/* The vector 0, 1, ..., count - 1. */
Value ir_iota(Graph *g, int64_t count);
Value ir_control(Graph *g, Control control);

/* Scalar ops: ir_exp(g, a), ir_add(g, a, b), ir_select(g, a, b, c) and so on. Operands broadcast
 * as NumPy's do, and an unbatched one is repeated over the batch. */

Value ir_scalar(Graph *g, Op op, Value a, Value b, Value c);

#define IR_DECLARE_1(name) Value ir_##name(Graph *g, Value a);
#define IR_DECLARE_2(name) Value ir_##name(Graph *g, Value a, Value b);
#define IR_DECLARE_3(name) Value ir_##name(Graph *g, Value a, Value b, Value c);
#define SCALAR_OP(id, name, arity, formula) IR_DECLARE_##arity(name)
#include "ir/scalar_ops.def"
#undef SCALAR_OP

/* x * factor and x + amount. */
Value ir_scale(Graph *g, Value x, double factor);
Value ir_shift(Graph *g, Value x, double amount);

/* Views. None touches the batch axis, but that ir_broadcast may add it. */

/* In memory order, channels last. `shape.batched` is ignored. */
Value ir_reshape(Graph *g, Value x, Shape shape);
Value ir_transpose(Graph *g, Value x, const int *order);
/* Exchanges the last two axes, which x must have. */
Value ir_transpose_matrices(Graph *g, Value x);
Value ir_broadcast(Graph *g, Value x, Shape shape);
/* x with the batch axis. An unbatched x is repeated for each row. */
Value ir_batched(Graph *g, Value x);
Value ir_slice(Graph *g, Value x, int axis, int64_t start, int64_t stop);
Value ir_pad(Graph *g, Value x, int axis, int64_t before, int64_t after);
Value ir_concat(Graph *g, Value a, Value b, int axis);
Value ir_stop_grad(Graph *g, Value x);
/* table [n, ...] and rows [r...] give [r..., ...]. Only an unbatched table has a gradient. */
Value ir_lookup(Graph *g, Value table, Value rows);

/* Reductions over the `count` axes from `first`, which stay with size 1. Tied maxima share the
 * gradient equally. */

Value ir_sum(Graph *g, Value x, int first, int count);
Value ir_largest(Graph *g, Value x, int first, int count);
/* Over all of a sample's axes, to a scalar. */
Value ir_sum_per_sample(Graph *g, Value x);
/* Over the live rows and the first `count` axes. The result is unbatched. */
Value ir_batch_sum(Graph *g, Value x, int count);
/* The same, divided by the number of terms. */
Value ir_batch_mean(Graph *g, Value x, int count);

/* Over the ranks of a data-parallel job, of an unbatched x. None has a gradient. */

/* x, or 0 on a rank that has no share of the batch. */
Value ir_rank_part(Graph *g, Value x);
/* The sum of those parts. */
Value ir_ranks_sum(Graph *g, Value x);
/* The mean, in which each rank weighs as its share of the batch. */
Value ir_ranks_mean(Graph *g, Value x);

/* Pools and products */

Value ir_max_pool(Graph *g, Value x, Window window);
Value ir_sum_pool(Graph *g, Value x, Window window);
/* x [..., in] times the transpose of w [out, in]. w is unbatched. */
Value ir_matmul(Graph *g, Value x, Value w);
/* a [..., m, k] times b [..., k, n], as NumPy's matmul: the leading axes broadcast, and either
 * operand may be batched. A transposed operand is read in place. */
Value ir_batched_matmul(Graph *g, Value a, Value b);
/* x [h, w, in] with w [out, kh, kw, in / groups]. Uneven padding is an ir_pad first. */
Value ir_conv(Graph *g, Value x, Value w, Window window);
/* x [h, w, in] with w [in, kh, kw, out / groups]: the least image that ir_conv takes to h by w. */
Value ir_conv_transpose(Graph *g, Value x, Value w, Window window);
/* A further result of a product that has several. */
Value ir_result(Graph *g, Value product, int number, Shape shape);

/* Composites: see ir/composite.h. */

/* Over the last axis. */
Value ir_softmax(Graph *g, Value x);
Value ir_log_softmax(Graph *g, Value x);
/* Of logits [..., classes] with labels [..., 1], in the shape of the labels. `smoothing` is the
 * share of the target that is spread over all the classes. */
Value ir_cross_entropy(Graph *g, Value logits, Value labels, double smoothing);
/* (x - mean) / sqrt(variance + eps), and x / sqrt(mean square + eps), within each sample. `axes`
 * has a bit for each axis that those are taken over. */
Value ir_standardize(Graph *g, Value x, unsigned axes, double eps);
Value ir_rms_normalize(Graph *g, Value x, unsigned axes, double eps);
/* x * (weight * positive) + offset. Each of the three is a number, or a vector with one for each
 * channel, and `positive` must be above zero. */
Value ir_rescale(Graph *g, Value x, Value weight, Value positive, Value offset);

/* See ir/attention.h. In self-attention `pairs` is 0, and without padding so is `length`. */
Value ir_attention(Graph *g, Value queries, Value pairs, Value length, Attention attention);
/* The same, as one attention for each `key_heads` of its key heads. The graph describes all the
 * weights of each as one tensor, even where none is stored, and a tensor's size is limited. */
Value ir_attention_in_parts(Graph *g, Value queries, Value pairs, Value length, Attention attention,
                            int key_heads);

/* As PyTorch has them. The biases are both 0 if there are none. */
typedef struct {
    Value input, recurrent, input_bias, recurrent_bias;
} RecurrentWeights;

/* Over x [steps, channels]: see ir/recurrence.h. `length` is 0 if every step is real. */
Value ir_recur(Graph *g, Recurrence recurrence, Value x, RecurrentWeights weights, Value length);

typedef struct {
    Value mean, variance;
} Moments;

/* Of each channel, over the live rows and all other axes. The variance is the biased one. */
Moments ir_batch_moments(Graph *g, Value x);

/* Effects */

/* `value` has the slot's shape, or broadcasts to it. A second assignment replaces the first. */
void graph_assign(Graph *g, int slot, Value value);
void graph_meter(Graph *g, const char *name, Value value);
/* An unbatched value is repeated for each row. */
void graph_output(Graph *g, const char *name, Value value);
/* Gives g the effects of another graph, for each of whose values `copies` has one of g's. */
void graph_copy_effects(Graph *g, const Graph *source, const Value *copies);
