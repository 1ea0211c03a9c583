/* What the resident engine takes on. In a resident launch one thread block carries one sample
 * through many steps, with its values in shared memory, so a barrier stands where a launch would.
 *
 * Each choice comes from a cost model of shapes and the Target alone, so it is always the same.
 *
 * The engine has two forms of product of its own:
 *  - OP_CONV_GRAD_WEIGHT with a batched result, [splits, out, kh, kw, in]: one sample's gradient,
 * in shares that add up to it;
 *  - OP_BATCH_SUM of one buffer over its live rows. */
#pragma once

#include "compile/gpu/launch.h"

/* The three forms of a product have the same three shapes. */
typedef struct {
    Shape x, w, y;
} ProductShapes;

ProductShapes product_shapes(Op op, Shape first, Shape second, Shape result);
/* `w` is one share, for a filter gradient in shares. */
ProductShapes product_buffer_shapes(const Plan *plan, const Product *product);

/* NULL if the target can run the engine; else why not. */
const char *resident_target_refusal(const Target *target);
/* Whether one block should take a row of this shape, or the whole of an unbatched one. */
bool resident_takes_elements(const Plan *plan, int64_t count, bool batched);
/* NULL if generated code should compute this source node; else why a library should. */
const char *resident_product_refusal(const Plan *plan, const Node *node);

/* Whether a resident convolution runs on tensor cores, which want channels in eights. */
bool resident_conv_uses_tiles(const Target *target, const Window *window);
/* Whether it has so few channels that it does better as a 1x1 convolution of its patches. */
bool resident_conv_unfolds(const Target *target, const Window *window, ProductShapes shapes);
/* The warps' tiles in a filter gradient on tensor cores: their width in squares of 16, and their
 * number. */
int resident_filter_tile_width(ProductShapes shapes);
int64_t resident_filter_tiles(ProductShapes shapes);
/* Into how many shares to cut one sample's filter gradient, so that every warp has work. */
int resident_filter_splits(const Target *target, const Window *window, ProductShapes shapes);
