/* Where only some of a sample's pixels count (model/targets.h), samples must not weigh alike: one
 * whose mask is mostly void has less to say. So a mean over counted pixels is weighed by their
 * share of the sample, against the batch's average share. The mean of that over a batch is the mean
 * over all of its counted pixels, as with PyTorch's ignore_index. Batches are weighed in turn, so
 * that a split's score does not depend on how it was cut up. */
#pragma once

#include "model/lowering.h"

/* A loss or a metric, one number a sample, with each of its terms weighed. */
Value weighing_apply(Lowering *lw, Value value);
/* For a value that is made of such results, the weight of the batch: an unbatched number. 0 if all
 * of its pixels count. */
Value weighing_of_batch(Lowering *lw, Value value);
/* The same, but 0 unless every term of the value is over the same pixels. Batches that accumulate
 * with that weight give the gradient of one large batch. */
Value weighing_of_all_terms(Lowering *lw, Value value);
