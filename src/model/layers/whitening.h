/* `init: whiten`: filters that give the first batch's patches uncorrelated channels of variance 1.
 * The init graph measures the patches, and program/whitening.h makes the filters from that. */
#pragma once

#include "model/lowering.h"

/* The weight of the convolution in hand, which takes x through that window. It starts at zero. */
Value whitening_make_filter(Lowering *lw, Shape shape, Value x, const Window *window);
