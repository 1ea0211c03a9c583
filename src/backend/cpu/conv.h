/* Direct convolution and its two gradients. */
#pragma once

#include "backend/cpu/conv_layout.h"

/* Weights of up to this many floats stay in the second-level cache beside a few rows. */
enum { SMALL_WEIGHT_FLOATS = 64 << 10 };

void conv_add_tasks(TaskList *list, const Convolution *convolution);
/* The same for a gradient whose dy will be mostly zeros, or has very few channels. For anything
 * else, false. */
bool conv_add_sparse_tasks(TaskList *list, const Convolution *convolution);
