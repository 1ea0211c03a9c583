/* What losses and metrics share: the forms that a target may have, and the pixels that count.
 *
 * A void label, or the gap that a shift leaves in a target, counts for nothing. Facts.counted then
 * has a 1 or a 0 for each pixel, in the shape of the value's leading axes. A mean over such a value
 * takes the counted pixels alone, and notes their share, by which program/weighing.h weighs it. */
#pragma once

#include "model/lowering.h"

/* A 1 for each element of x that is neither void nor padding, in a shape that broadcasts to x; or 0
 * if all of x counts. */
Value target_counted(Lowering *lw, Value x);
/* For a result that has an element, or several, for each pixel of `from`: the same pixels count. */
void target_pass_counted(Lowering *lw, Value from, Value result);
/* The mean of `terms` over the pixels of `target` that count, which are its leading axes. It also
 * leaves out the terms that are padding. */
Value target_mean(Lowering *lw, Value target, Value terms);

/* A sequence may be both an input and a target, as y[:-1] and y[1:] are for a decoder. An
 * embedding notes which class fills it out, and a loss then makes that class void in its target. */
void target_note_filler(Lowering *lw, Value labels, int filler);
void target_void_filler(Lowering *lw, Value labels);

/* The target's Facts.class_weights, for a loss; 0 for a metric, or if it has none. */
Value target_class_weights(Lowering *lw, Value target);

/* Whether the target has an element for each of several scores, and not a label for them all. */
bool target_is_per_score(Lowering *lw, Value scores, Value target);
/* Whether those are the answers to separate questions, and not the shares of exclusive classes. */
bool target_is_multi_label(Lowering *lw, Value scores, Value target);
/* The y of a target y[1:]; or 0. */
Value target_unshifted(Lowering *lw, Value target);
