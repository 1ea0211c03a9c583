/* A model's scores for classes. A loss needs the logits, which are exact where probabilities have
 * been rounded to 0 or 1, so these look beneath a last softmax or sigmoid. */
#pragma once

#include "model/lowering.h"

/* The value whose elements x only picks, moves or masks; or 0. */
Value scores_source(Lowering *lw, Value x);
/* If x has whole rows of a softmax, gives it the Facts of one. */
void scores_follow_softmax(Lowering *lw, Value x);
/* The logits beneath a softmax, a log_softmax or a sigmoid, even one that has been sliced or
 * reshaped since; or else x. */
Value scores_logits(Lowering *lw, Value x);
/* The same where each score answers a question of its own, even if it came out of a softmax. */
Value scores_binary_logits(Lowering *lw, Value x);
/* scores_logits if x has several channels, and scores_binary_logits if it has one. A lone number
 * is given an axis for that one channel. */
Value scores_class_logits(Lowering *lw, Value x);
/* The logits beneath a sigmoid alone; or 0. */
Value scores_beneath_sigmoid(Lowering *lw, Value x);
/* The index of the largest element along an axis, which stays with size 1. Of tied ones the first
 * wins. Among NaNs it is the size of the axis. */
Value scores_argmax(Graph *g, Value x, int axis);
