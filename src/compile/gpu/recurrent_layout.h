/* How a recurrent layer is divided among blocks, warps and registers. cuda/kernels/recurrent.cuh
 * and block_matrix.cuh say what the sizes mean. */
#pragma once

#include "compile/plan.h"
#include "ir/recurrence.h"

/* Of the forward pass or of the backward one. */
typedef struct {
    int down, splits;  /* the warps that multiply */
    int tiles, strips; /* of the matrix, for each warp */
    int height, terms; /* of the matrix, with its padding */
    int helpers;       /* further threads, which have only cells */
    bool in_registers; /* the matrix is loaded once, and not at each step */
    int shared_bytes;
    double step_cycles;
} RecurrentPass;

typedef struct {
    /* The blocks of a group, and the units that each has. Together they may have more than the
     * layer. */
    int parts, width;
    int rows, groups; /* the rows that a group takes at once, and the groups in the launch */
    bool clustered;   /* each group is a cluster; if not, several parts need a cooperative launch */
    RecurrentPass forward, backward;
    double us; /* for one pass over a batch, roughly */
} RecurrentLayout;

/* The quickest layout by a model of the card, and so always the same one. Its `parts` is 0 if a
 * single sample would outgrow a block's shared memory. */
RecurrentLayout recurrent_layout(const Plan *plan, const Recurrence *recurrence);
