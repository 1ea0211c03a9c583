/* Padding: the steps that only fill out a short sample. Every layer and function gives for the real
 * steps what it would give if the padding were not there.
 *
 * A padded axis has a length, which is a batched scalar of at least 1. So many of its first
 * elements are real. The rest hold finite numbers that mean nothing. Lengths follow by themselves
 * through every op that treats each step alone, so only code that mixes or moves steps has anything
 * to do here. A negative axis counts from the last. */
#pragma once

#include "model/lowering.h"
#include "model/tensor.h"

#include <float.h>

/* Fills that no maximum picks, and that get no share of a softmax. Both are finite in bf16 too. */
#define NEVER_LARGEST (-FLT_MAX / 2)
#define NEVER_LIKELY (-1e30)

/* Each of these three is 0 if x has no padding there. */

Value padding_length(Lowering *lw, Value x, int axis);
/* How many elements along the `count` axes from `first` are real. */
Value padding_count(Lowering *lw, Value x, int first, int count);
/* A 1 for each of x's real elements and a 0 for the rest, in a shape that broadcasts to x. */
Value padding_mask(Lowering *lw, Value x);

/* As tensor_channel_mean, of the real elements. */
Value padding_channel_mean(Lowering *lw, Value x);

/* x with `fill` in all of its padding, or in that of one axis. */
Value padding_fill(Lowering *lw, Value x, double fill);
Value padding_fill_along(Lowering *lw, Value x, int axis, double fill);
/* x with zeros for padding from `length` on. If that is 0, x itself. */
Value padding_cut(Lowering *lw, Value x, int axis, Value length);
/* Whether the node only fills padding, as those three do. Its input 1 is then their x. */
bool padding_is_fill(Lowering *lw, const Node *node);

/* Notes in Model.fillers that the input x, if it is a field, is filled out with that value. */
void padding_expect(Lowering *lw, Value x, double value);
/* The length that ends with the last element of `real` [steps] that is not 0. */
Value padding_length_of(Lowering *lw, Value real);
/* A length that has been computed from data, rounded and brought within 1 to `most`. */
Value padding_length_within(Lowering *lw, Value length, int64_t most);
/* floor((length * factor + extra) / divisor), and at least 1. Of no length, 0. */
Value padding_resized(Graph *g, Value length, int64_t factor, int64_t extra, int64_t divisor);

/* Views. Each takes the end of a padded axis to be the end of its real steps. */

/* One element along an axis, which goes. A negative index counts from the end. */
Value padding_pick(Lowering *lw, Value x, int axis, int64_t index);
/* As x[start:stop] in Python, of bounds that lie within the axis. */
Value padding_slice(Lowering *lw, Value x, int axis, int64_t start, int64_t stop);
/* b follows the real steps of a. */
Value padding_concat(Lowering *lw, Value a, Value b, int axis);
/* As tensor_join. Channels keep their places, so any that are padding become real zeros. */
Value padding_join(Lowering *lw, Value a, Value b);
/* As tensor_rearrange. In a vector, padding becomes real zeros. */
Value padding_rearrange(Lowering *lw, Value x, Shape shape, ElementOrder order);
