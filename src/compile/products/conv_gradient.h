/* How a banded convolution computes its filters' gradient, by cuda/kernels/conv_gradient.cuh. Each
 * block has a "slab" of the filters and of their channels, and sums it over its share of the
 * images' "panels", which are rectangles of pixels. The blocks that have the same panels are a
 * "group", and leave one partial sum of all the filters. */
#pragma once

#include "compile/products/tiles.h"

/* The shared memory of a block, such that an H100's multiprocessor has room for two. */
enum { MOST_BAND_BYTES = 98 << 10 };

typedef struct {
    BlockConv whole, panel; /* the panel has a slab's channels, and no padding */
    Tiling tiling;          /* of a warp, in squares; and the ring of panels */
    int width;              /* of the pixels that one step of the tensor cores sums */
    int64_t groups, slabs;
    int64_t bytes; /* of shared memory */
    double us;     /* with the sum over the groups; infinite if nothing fits */
} Paneling;

/* The cheapest for a convolution whose channels are whole chunks. */
Paneling conv_gradient_choose(const Plan *plan, BlockConv whole);
/* As Implementation.call. */
void conv_gradient_call(Text *text, const Target *target, const Paneling *paneling);
