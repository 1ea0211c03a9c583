/* Which way a metric is better, where its expression shows that. */
#pragma once

#include "model/lowering.h"

/* Losses and the built-in metrics know their direction, and the size of a difference from the data
 * is better lower. The rest follows from whether each op rises or falls with its operands. */
Better direction_of(Lowering *lw, Value metric);
