/* Which values are kept as bf16 under `precision: bf16`. The rule is that of PyTorch's autocast,
 * but that what a user sees stays exact.
 *
 * A value is hidden if each path from it to an output or a meter goes through a contraction, which
 * would round it anyway. Logits, losses and latents are not hidden, and are fp32. Of the hidden
 * values, these are bf16:
 *
 *  - the result of a convolution or a recurrence, and that of a matmul unless it is narrow;
 *  - whatever is made, element by element, from bf16 values and from no fp32 value of its own size.
 *
 * Long sums, unbatched values and a residual stream that began as fp32 thus stay fp32. A value is
 * rounded only if a later pass decides to keep it in memory. */
#pragma once

#include "ir/graph.h"

/* Sets Node.storage throughout a graph that is complete. */
void pass_choose_storage(Graph *g);
