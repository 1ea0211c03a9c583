#pragma once

#include "model/lowering.h"

/* What is known of the value's steps, once every node up to it has been traced. Valid until the
 * next call. */
StepFacts *steps_trace(Lowering *lw, Value value);
/* Replaces that with what a layer knows better. */
void steps_retrace(Lowering *lw, Value value, StepFacts facts);
