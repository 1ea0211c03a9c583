/* What the layers of these names do, for a layer that has them inside it. */
#pragma once

#include "model/layer.h"

Value layer_norm_apply(Lowering *lw, Value x, double eps, bool bias);
Value rms_norm_apply(Lowering *lw, Value x, double eps);
