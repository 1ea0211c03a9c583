/* Direct convolution and its two gradients, all as Simd.multiply. */
#pragma once

#include "backend/cpu/task.h"

/* Weights of up to this many floats stay in the second-level cache beside a few rows. */
enum { SMALL_WEIGHT_FLOATS = 64 << 10 };

typedef struct {
    int64_t height, width, channels;
} Image;

/* y is the convolution of x, whichever of the three `op` asks for. */
typedef struct {
    Op op; /* OP_CONV, OP_CONV_GRAD_INPUT or OP_CONV_GRAD_WEIGHT */
    Image x, y;
    Window window;
    int in[2], out; /* cells */
} Convolution;

void conv_add_tasks(TaskList *list, const Convolution *convolution);
