/* Sequences, which are [steps, channels]: the order of their steps, and what a layer carries from
 * one step to the next. model/padding.h is about their lengths.
 *
 * Which axis counts the steps, and whether a step has seen later ones, follow by themselves through
 * every op that treats each step alone. So only a layer that mixes steps has anything to do here.
 */
#pragma once

#include "model/lowering.h"

/* x as [steps, channels]; or 0, with the graph failed. A field of numbers may be [steps], or a grey
 * image, whose rows are then the steps. */
Value steps_sequence(Lowering *lw, Value x, const char *who);

/* Order */

/* Says that the first axis of an input counts steps, of which `length` are real (0 for all). */
void steps_start(Lowering *lw, Value x, Value length);
/* Says the same of y, which a layer has made by mixing the steps of x. `causal` is whether each
 * step of y read no later step of x. */
void steps_note(Lowering *lw, Value y, Value x, Value length, bool causal);
/* The same, where each step of y has read another sequence, and no other step of x. */
void steps_note_context(Lowering *lw, Value y, Value x, Value length);
/* Says that x gives away what is to come. `mixer` names it in messages. */
void steps_note_future(Lowering *lw, Value x, const char *mixer);
/* Whether no step of x has seen a later one. */
bool steps_is_causal(Lowering *lw, Value x);
/* Objects if a step of the scores may have seen the token that it is to foresee. */
void steps_check_causal(Lowering *lw, Value scores);
/* The same where the target is labels[1:], and the model reads those labels. They may be 0. */
void steps_check_teacher_forcing(Lowering *lw, Value scores, Value labels);

/* Generation runs a graph once for each token, on a batch of one sample of one step. A causal layer
 * then carries what it needs of the earlier steps in the state. Before that, a prefill may take the
 * prompt's steps all at once, if every layer that carries something can leave it there too. */

/* Whether the graph takes one step or is a prefill. */
bool steps_generating(const Lowering *lw);
/* Whether it takes one step. */
bool steps_one_by_one(const Lowering *lw);
/* What the layer in hand left under that name in the last run, batched; zeros in the first. */
Value steps_recall(Lowering *lw, const char *name, Shape shape);
/* The same, but in the first run it may hold the end of an earlier text, which saves a pass. */
Value steps_recall_uncleared(Lowering *lw, const char *name, Shape shape);
void steps_carry(Lowering *lw, const char *name, Value value);
/* The place in its sequence of each of x's steps, as [steps]. */
Value steps_positions(Lowering *lw, Value x);
