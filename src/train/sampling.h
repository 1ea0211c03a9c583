/* The sample callback: a grid of one output's pictures, or a text, as training goes on. */
#pragma once

#include "train/board.h"
#include "train/session.h"

/* Draws the session's prediction, or writes its text. Every call takes the same inputs and noise,
 * so that one sample differs from the next only by what was learned. */
bool sampling_draw(Session *session, Board *board, int64_t step, Error *error);
