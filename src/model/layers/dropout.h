#pragma once

#include "model/layer.h"

/* What a dropout layer of that rate does, for a layer that has some inside it. */
Value dropout_apply(Lowering *lw, Value x, double rate);
