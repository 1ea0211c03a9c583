/* What is common to the products that a resident block computes as convolutions. A dense layer is
 * one of size 1x1. The convolutions that run in a grid use BlockConv too.
 *
 * A block computes the gradient of a filter for its own rows alone. So that every warp has work, it
 * does so as `splits` partial sums. That product's result is batched, and is [splits, out, ...]. */
#pragma once

#include "compile/lowerer.h"

/* One spatial axis. */
typedef struct {
    int64_t in, out;
    int size, stride, padding, dilation;
} ConvAxis;

/* The `Conv` type of cuda/kernels/conv_shape.cuh. */
typedef struct {
    int images;
    ConvAxis y, x;
    int64_t in, out;
    int groups;
} BlockConv;

/* An axis of that length, with a window of one pixel. */
ConvAxis conv_pointwise(int64_t length);
/* Whether the product can run on tensor cores. */
bool resident_conv_uses_tiles(const Target *target, const Product *product);
/* The product as it is for one image, and the text of that type. `pitches` are indexed by Gives. */
BlockConv conv_geometry(const Product *product);
const char *conv_type(Arena *arena, const BlockConv *conv, const int64_t *pitches);
/* For tensor cores, an axis with a window of one pixel is folded into the other, or into the
 * images. */
BlockConv resident_conv_geometry(const Plan *plan, const Product *product);
/* The pixels of all the block's images: of x if that is what the product gives, and else of y. */
int64_t resident_conv_pixels(const BlockConv *conv, Gives gives);
/* Adds a filter's gradient, whose operands are in memory, and then the sums over its splits and
 * over the blocks. `filter` is the shape to crop it to. */
Value resident_conv_add_filter_gradient(Lowerer *l, Node node, Product product, int splits,
                                        Shape filter);
/* The splits of a step that gives a filter's gradient. */
int resident_conv_splits(const Plan *plan, const Step *step);
const char *resident_conv_type(Arena *arena, const Plan *plan, const Product *product);
