/* Seeded random work for back ends. A seed gives the same trial under any compiler. */
#pragma once

#include "support/trial.h"

/* A tangle of scalar ops, views, reductions, pools and products, with its gradients. */
Trial random_graph_trial(Arena *arena, uint64_t seed);

/* A few training steps of a small classifier: convolutions, pools, dense layers, activations and
 * dropout, under a softmax loss and SGD or Adam, over shuffled epochs that end in a short batch.
 * The label describes it. */
Trial random_model_trial(Arena *arena, uint64_t seed);
