/* Lowering lists of layers, forwards and backwards. */
#pragma once

#include "model/layer.h"

/* `inputs` has one value for each of the network's. */
Value network_call(Lowering *lw, const Network *network, const Value *inputs);
/* The first input from which the network gives z. Fails the graph if a layer has no inverse. */
Value network_invert(Lowering *lw, const Network *network, Value z);
/* `model` on the field x, in a frame that the pass keeps so that its layers can be named. */
Value network_lower_main(Lowering *lw);

/* For layers that hold layers. Their names start with that of the layer in hand. */
Value layers_lower(Lowering *lw, VariantList layers, Value x);
Value layers_invert(Lowering *lw, VariantList layers, Value z);
