/* What the two convolutions of the resident engine share.
 *
 * A block computes the gradient of a filter for its own sample alone, in `splits` shares that add
 * up to it, so that every warp has work. That product's result is batched, and is
 * [splits, out, kh, kw, in]. */
#pragma once

#include "compile/lowerer.h"

/* Whether the convolution can run on tensor cores. */
bool resident_conv_uses_tiles(const Target *target, const Product *product);
/* Adds a filter's gradient in shares, whose operands are in memory, and then the sums of the shares
 * and of the rows. `filter` is the shape to crop it to. */
Value resident_conv_add_filter_gradient(Lowerer *l, Node node, Product product, int splits,
                                        Shape filter);
/* The shares of the step's result. */
int resident_conv_splits(const Plan *plan, const Step *step);
/* The `Conv` type of cuda/kernels/conv_shape.cuh. */
const char *resident_conv_type(Arena *arena, const Plan *plan, const Product *product);
