/* How a banded convolution computes its filters' gradient, by cuda/kernels/conv_gradient.cuh. Each
 * block has a "slab" of the filters and of their channels, and sums it over its share of the
 * images' "panels", which are rectangles of pixels. The blocks that have the same panels are a
 * "group", and leave one partial sum of all the filters. */
#pragma once

#include "compile/products/tiles.h"

typedef struct {
    BlockConv whole, panel; /* the panel has a slab's channels, and no padding */
    bool unpools;  /* see Product. A panel must then have whole windows of the pool across it */
    Tiling tiling; /* of a warp, in squares; and the ring of panels */
    int width;     /* of the pixels that one step of the tensor cores sums */
    int64_t groups, slabs;
    int64_t bytes; /* of shared memory */
    double us;     /* with the sum over the groups; infinite if nothing fits */
} Paneling;

/* The most shared memory that a block of a banded convolution takes, whatever it gives. */
int64_t band_room(const Target *target);
/* That many results along the axis, with all that they read, and so with no padding. */
ConvAxis band_axis(ConvAxis axis, int64_t results);

/* The cheapest for a convolution whose channels are whole chunks. */
Paneling conv_gradient_choose(const Plan *plan, BlockConv whole, bool unpools);
/* As Implementation.call. */
void conv_gradient_call(Text *text, const Target *target, const Paneling *paneling);
