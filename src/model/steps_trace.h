#pragma once

#include "model/lowering.h"

/* What is known of the value's steps, once every node up to it has been traced. Valid until the
 * next call. */
StepFacts *steps_trace(Lowering *lw, Value value);
/* The axis of `to` that is `axis` of `from` when the one is reshaped to the other; or -1. */
int steps_axis_after_reshape(Shape from, int axis, Shape to);
