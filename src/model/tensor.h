/* Small compositions of ops that several layers and functions share. */
#pragma once

#include "ir/build.h"

Value tensor_square(Graph *g, Value x);
/* from + weight * (to - from) */
Value tensor_lerp(Graph *g, Value from, Value to, double weight);
/* The same with a weight that is computed. */
Value tensor_blend(Graph *g, Value from, Value to, Value weight);
/* log(1 + exp(x)), without overflow. */
Value tensor_softplus(Graph *g, Value x);
/* The mean over `count` axes from `first`, which stay with size 1. */
Value tensor_mean(Graph *g, Value x, int first, int count);
Value tensor_mean_per_sample(Graph *g, Value x);
/* The mean of each channel over the batch and every other axis: an unbatched [channels]. */
Value tensor_channel_mean(Graph *g, Value x);
/* 1 / sqrt(variance + eps) */
Value tensor_inverse_deviation(Graph *g, Value variance, double eps);
/* x less its largest channel, which changes no softmax and keeps exp finite. */
Value tensor_below_largest(Graph *g, Value x);
/* log(sum(exp(x))) over the channels, which stay with size 1. */
Value tensor_log_sum_exp(Graph *g, Value x);

/* Joins channels. A number counts as one channel, and a vector joined to an image is repeated at
 * each pixel. */
Value tensor_join(Graph *g, Value a, Value b);

/* One of x's axes, where a negative one counts from the last. Fails the graph if x lacks it. */
int tensor_axis(Graph *g, Value x, int64_t axis);
/* Axis i of the result is axis order[i] of x. Fails the graph unless each is there once. */
Value tensor_permute(Graph *g, Value x, const int64_t *order, int count);
Value tensor_swap_axes(Graph *g, Value x, int64_t first, int64_t second);

/* How the elements of a shape with three axes are counted when it changes. Channels first is how
 * PyTorch counts an image's, so that the weights of the layers on each side mean the same in both.
 * ORDER_AUTO is that, unless only axes of size 1 change, or the first or last axis stays while the
 * others are split or merged. */
typedef enum { ORDER_AUTO, ORDER_CHANNELS_FIRST, ORDER_CHANNELS_LAST } ElementOrder;

/* The shape with these sizes, one of which may be -1, that holds x's elements. Fails the graph if
 * there is none. */
Shape tensor_new_shape(Graph *g, Value x, const int64_t *sizes, int count);
Value tensor_rearrange(Graph *g, Value x, Shape shape, ElementOrder order);

/* False, with the graph failed, unless x is [height, width, channels]. */
bool tensor_need_image(Graph *g, Value x, const char *who);
/* The same unless x has a channel axis. */
bool tensor_need_channels(Graph *g, Value x, const char *who);
/* One flag for each node: whether it is x, or x is computed from it. */
const bool *tensor_ancestors(const Graph *g, Arena *arena, Value x);
/* Whether two shapes are equal but for axes of size 1 and the batch. */
bool shapes_alike(Shape a, Shape b);
