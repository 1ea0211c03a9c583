/* Reverse-mode differentiation, as more nodes in the same graph. Here and in the back ends, "the
 * gradient by x" is the derivative of the loss with respect to x. */
#pragma once

#include "ir/graph.h"

/* Sets gradients[i] to the derivative of the unbatched scalar `loss` by the value wrt[i]. It is the
 * constant 0 (see ir_is_const) where the loss does not depend on that value. */
void ir_gradients(Graph *g, Value loss, const Value *wrt, int count, Value *gradients);
