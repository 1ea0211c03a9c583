#pragma once

#include "data/dataset.h"
#include "model/lowering.h"

/* Objects if a field that a loss gives to bce has values outside 0 to 1, as a mask of 0 and 255
 * has. The loss would then fall without end. */
void chances_check(Lowering *survey, const Dataset *dataset);
