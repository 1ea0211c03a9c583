/* Picking the next token, within a graph. */
#pragma once

#include "model/lowering.h"

/* Draws an index from softmax(logits / temperature), of the `top_k` largest logits or for 0 of all.
 * A temperature of 0 gives the largest. If a logit is NaN, the result is their count. */
Value picking_draw(Lowering *lw, Value logits, double temperature, int64_t top_k);
