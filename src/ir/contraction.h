/* A contraction relates three tensors, x, w and y, by terms of the form y[i] += x[j] * w[k].
 *
 *   OP_MATMUL  x [b..., m..., in]      w [b..., out, in]              y [b..., m..., out]
 *   OP_CONV    x [height, width, in]   w [out, kh, kw, in / groups]   y [height', width', out]
 *
 * A node gives one of the three from the other two. One that gives y is the usual forward product.
 * One that gives x sums y[i] * w[k] over the same terms, and one that gives w sums x[j] * y[i]. So
 * the gradient of a contraction by either operand is the contraction that gives that operand, and
 * a transposed convolution is the OP_CONV that gives x.
 *
 * Usually x and y are batched and all samples share w. A node that gives w then sums over the live
 * rows, and there are no batch axes b. A matmul may instead have all three batched, as attention's
 * do, or none. It is then a stack of matrix products, with one axis m. */
#pragma once

#include "ir/op.h"
#include "ir/shape.h"

/* Pairs are {vertical, horizontal}. `padding` is added on both sides. Pools have a dilation of 1
 * and one group. */
typedef struct {
    int size[2], stride[2], padding[2], dilation[2];
    int groups;
} Window;

/* A window of that size and stride, with no padding, no dilation and one group. */
Window window_square(int size, int stride);
/* The input positions from the first tap to the last, along an axis (0 or 1). */
int64_t window_reach(const Window *window, int axis);
/* Output positions along an axis of `extent` inputs; 0 if the window does not fit. */
int64_t window_output(const Window *window, int axis, int64_t extent);

typedef enum {
    GIVES_Y, /* from (x, w) */
    GIVES_X, /* from (y, w) */
    GIVES_W, /* from (x, y) */
} Gives;

typedef struct {
    Gives gives;
    Window window; /* of a convolution */
} Contraction;

typedef struct {
    Shape x, w, y;
} ProductShapes;

/* A matmul for one sample: `matrices` times over, x [rows, in] and w [out, in] give [rows, out]. */
typedef struct {
    int64_t matrices, rows, out, in;
} MatmulSizes;

/* Which tensor a node's first or second operand is, named by the node that would give it. */
Gives contraction_operand(Gives gives, int input);
ProductShapes contraction_shapes(Gives gives, Shape first, Shape second, Shape result);
Shape contraction_shape(ProductShapes shapes, Gives which);
/* False for a stack of matrix products. */
bool matmul_shares_weights(ProductShapes shapes);
MatmulSizes matmul_sizes(ProductShapes shapes);
/* Multiplications and additions for one sample, which are the same whichever tensor is given. */
double contraction_flops(Op op, ProductShapes shapes);
/* "conv", "conv_grad_input" or "conv_grad_weight". For an op that is no contraction, its name. */
const char *contraction_name(Op op, Gives gives);
