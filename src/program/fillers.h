#pragma once

#include "data/dataset.h"
#include "model/lowering.h"

/* Objects if a field that some layer takes to be padded at its end is padded at its start, as
 * Keras's pad_sequences does by default. That padding would else be learned from. */
void fillers_check(Lowering *survey, const Dataset *dataset);
