/* Operands whose shapes differ only by an axis of size 1. Broadcasting them as NumPy does would
 * pair each element of a target with all the others, and give a plausible and wrong loss. */
#pragma once

#include "model/lowering.h"

/* Takes the values of an elementwise expression's operands. Gives a mask the channel of the image
 * beside it, and objects to any other such pair. */
void operands_line_up(Lowering *lw, const Expr *expr, Value *args);
