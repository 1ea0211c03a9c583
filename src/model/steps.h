/* Sequences, which are [steps, channels]: their padding, their order, and what a layer carries from
 * one step to the next.
 *
 * Which axis counts the steps, how many of them are real, and whether a step has seen later ones,
 * follow by themselves through every op that treats each step alone. So only a layer that mixes
 * steps has anything to do here. Padding is always at the end, and its steps hold finite numbers
 * that mean nothing. */
#pragma once

#include "model/lowering.h"

/* False, with the graph failed, unless x is [steps, channels]. */
bool steps_need_sequence(Lowering *lw, Value x, const char *who);

/* Padding */

/* How many of x's first steps are real: a batched scalar, at least 1. It is 0 if x has no padding.
 */
Value steps_length(Lowering *lw, Value x);
/* A 1 for each of x's real steps and a 0 for the rest, in a shape that broadcasts to x; or 0. */
Value steps_real(Lowering *lw, Value x);
/* x with `fill` in its padded steps. */
Value steps_fill(Lowering *lw, Value x, double fill);
/* The same, for an op that reads all along x's last axis, and only if the steps lie along that. */
Value steps_fill_if_last(Lowering *lw, Value x, double fill);
/* The step of x that has `back` real steps after it, or else the first. It has no axis of steps. */
Value steps_from_end(Lowering *lw, Value x, int64_t back);
/* The length of a sequence whose last real step is the last at which `real` [steps] is not 0. */
Value steps_until_last(Graph *g, Value real);
/* Gives x the Facts.counted of its padding, by which losses and reductions leave that out. */
void steps_mark_counted(Lowering *lw, Value x);

/* Order */

/* Says that the first axis of an input counts steps, of which `length` are real (0 for all). */
void steps_start(Lowering *lw, Value x, Value length);
/* Says the same of y, which a layer has made by mixing the steps of x. `causal` is whether each
 * step of y read no later step of x. */
void steps_note(Lowering *lw, Value y, Value x, Value length, bool causal);
/* Says that x gives away what is to come. `mixer` names it in messages. */
void steps_note_future(Lowering *lw, Value x, const char *mixer);
/* Whether no step of x has seen a later one. */
bool steps_is_causal(Lowering *lw, Value x);
/* Objects if a step of the scores may have seen the token that it is to foresee. */
void steps_check_causal(Lowering *lw, Value scores);

/* Generation runs a graph once for each token, on a batch of one sample of one step. A causal layer
 * then carries what it needs of the earlier steps in the state. */

bool steps_one_by_one(const Lowering *lw);
/* What the layer in hand left under that name in the last run; zeros in the first. It is batched.
 */
Value steps_recall(Lowering *lw, const char *name, Shape shape);
void steps_carry(Lowering *lw, const char *name, Value value);
/* The place in its sequence of each of x's steps, as [steps]. */
Value steps_positions(Lowering *lw, Value x);
