/* Dense layers with a large weight, and their gradients. */
#pragma once

#include "backend/cpu/conv_layout.h"

/* For a convolution whose window is one pixel, and whose images are one column. */
void dense_add_task(TaskList *list, const Convolution *c);

/* With a small batch, updating a large weight is bound by memory and computing its gradient is not.
 * So where only the optimizer reads a gradient, this makes the two one task. It computes a few rows
 * of the gradient while it prefetches their state, and updates them at once. The whole gradient is
 * then never stored. */
void dense_join_updates(TaskList *list);
