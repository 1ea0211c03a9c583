/* One direction of one LSTM or GRU layer, over all of a sample's steps.
 *
 * With T steps, H units and G gates in PyTorch's order, the two ops are:
 *
 *   OP_RECUR       (inputs [T, G*H], w [G*H, H], biases [2, G*H], length [])
 *   OP_RECUR_GRAD  (tape [T, TAPE_PARTS, H], w, dy, length)
 *
 * `inputs` is each step's product with the input weights, and w is the recurrent weights. The first
 * row of biases is added to the inputs, and the second to the products with w. The state starts at
 * zero. Only the first `length` steps are run, and every result is zero at the others, except the
 * tape, which holds anything there.
 *
 * The input product and the gradients of both weights are ordinary matmuls over all steps at once.
 * So the graph is the same size for any number of steps. */
#pragma once

#include "base/portable.h"

enum { GRU_GATES = 3, LSTM_GATES = 4, TAPE_PARTS = 5 };

typedef struct {
    int gates; /* which also tells the two kinds apart */
    int steps, units;
    int reversed;  /* 1 if it runs from the last real step to the first */
    int last_only; /* 1 if y is only the output of the step that runs last, [H]; else it is [T, H]
                    */
} Recurrence;

/* The results of OP_RECUR. */
enum {
    RECUR_Y,
    RECUR_TAPE,     /* what each step leaves for its gradient: see ir/cell.h */
    RECUR_PREVIOUS, /* [T, H]: the output that each step multiplied by w */
};

/* The results of OP_RECUR_GRAD, which are the loss's gradients by these. */
enum {
    RECUR_D_INPUTS,
    RECUR_D_BIASES,   /* [2, G*H], for each sample */
    RECUR_D_PRODUCTS, /* [T, G*H]: the products with w. An LSTM's equals that by its inputs */
};
