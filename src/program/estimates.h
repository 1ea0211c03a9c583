/* Which values estimate a numeric field, and so have its units. `mse(output, y)` says so outright.
 * A loss that is written out, such as a quantile loss, shows it by subtracting the one from the
 * other. A run that began in format 1 knew only the first way, and predicts as it did then. */
#pragma once

#include "data/field.h"
#include "model/lowering.h"

/* Gives each value that the losses so far subtract from a field its `target` (see Facts). */
void estimates_find(Lowering *lw);

/* The field that the value estimates element for element, or NULL. */
const Field *estimates_field(Lowering *lw, Fields fields, Value value);
