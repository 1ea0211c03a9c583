/* Checks layers and functions as branches of a model: the gradients of each, and several at a time
 * on a back end, since a GPU must compile every graph. */
#pragma once

#include "support/programs.h"

/* A branch's input is always four channels out of six that a dense layer made, so that it is not
 * contiguous and there is a gradient to pass back. */
typedef enum { ON_IMAGE = 1, ON_PIXEL = 2, ON_VECTOR = 4, ON_IMAGES = 3, ON_ANY = 7 } Inputs;

typedef struct {
    /* YAML list items, which may name that input `a`, a label y of 4 classes, a field `vector` and
     * an invertible network `flow`. */
    const char *layers;
    Inputs inputs; /* of [5, 4, 4], [1, 1, 4] and [4], those that it takes */
} Branch;

void branch_check_gradients(Branch branch);
void branches_check_backend(const Branch *branches, int count, TestDevice device);
