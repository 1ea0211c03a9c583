/* Metrics in the units of their targets. A network and its losses see a standardised target, but an
 * error of 0.3 deviations tells a user less than one of 30,000 dollars. */
#pragma once

#include "model/lowering.h"

/* Rebuilds each metric, where it is not 0, and each of the lowering's comparisons, with every such
 * target and every estimate of one put back in the target's units. A metric that mixes those with
 * other learned values, such as an estimated variance, stays as it is, since the units of these are
 * unknown. */
void units_restore(Lowering *lw, Value *metrics, int count);
