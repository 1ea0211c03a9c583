/* Direct convolution and its two gradients. */
#pragma once

#include "backend/cpu/conv_layout.h"

/* Weights of up to this many floats stay in the second-level cache beside a few rows. */
enum { SMALL_WEIGHT_FLOATS = 64 << 10 };
/* The product with a larger weight is cut into parts of about this many output channels. */
enum { PART_COLUMNS = 64 };

void conv_add_tasks(TaskList *list, const Convolution *convolution);
/* The same for a gradient whose dy will be mostly zeros, or has very few channels. For anything
 * else, false. */
bool conv_add_sparse_tasks(TaskList *list, const Convolution *convolution);
/* The same, if the window is 3x3 with a stride of 1 and there is enough work to gain by it. */
bool conv_add_winograd_tasks(TaskList *list, const Convolution *convolution);

/* Adds a convolution's task, whose weights are packed in `floats` floats. `repack` fills those
 * before it, or for the weights' gradient sums the shards and unpacks them after it. */
void conv_add_with_packing(TaskList *list, const Convolution *convolution, Task task, Task repack,
                           int64_t floats);
