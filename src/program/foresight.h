#pragma once

#include "model/lowering.h"

/* Objects if the loss trains each step of the model's output on its next token, and a step can see
 * later ones. Comparisons check that for themselves; this is for a loss that is written out. */
void foresight_check(Lowering *survey, Value loss);
