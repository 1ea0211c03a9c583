/* The norms over the last axis, for the blocks and functions that hold one. */
#pragma once

#include "model/layer.h"

/* A layer norm if it `centres`, and else an RMS norm. It has no weights. */
Value norm_of_channels(Lowering *lw, Value x, double eps, bool centres);
/* Those with the weights of the layer in hand. */
Value layer_norm_apply(Lowering *lw, Value x, double eps, bool bias);
Value rms_norm_apply(Lowering *lw, Value x, double eps);
