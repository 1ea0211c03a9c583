/* The norms of the layers with these names, without their weights. */
#include "model/function.h"
#include "model/layers/norm.h"

#include <float.h>

static Value layer_norm_lower(Lowering *lw, const Call *call)
{
    return norm_of_channels(lw, call->args[0], call_number(lw, call, 1, 1e-5, 0, FLT_MAX), true);
}

static Value rms_norm_lower(Lowering *lw, const Call *call)
{
    return norm_of_channels(lw, call->args[0], call_number(lw, call, 1, 1e-6, 0, FLT_MAX), false);
}

const Function layer_norm_function = {"layer_norm", "x[, eps]", 1, 2, .lower = layer_norm_lower};
const Function rms_norm_function = {"rms_norm", "x[, eps]", 1, 2, .lower = rms_norm_lower};
