/* How blocks, warps and registers share a recurrent layer. cuda/kernels/recurrent.cuh and
 * block_matrix.cuh say what the sizes mean. */
#pragma once

#include "compile/plan.h"
#include "ir/recurrence.h"

/* Of the forward pass or of the backward one. */
typedef struct {
    int down, splits;  /* the warps that multiply */
    int tiles, chunks; /* of the matrix, for each warp */
    int height, terms; /* of the matrix, with its padding */
    int helpers;       /* further threads, which have only cells */
    bool held;         /* in registers */
    int shared_bytes;
    double step_cycles;
} RecurrentPass;

typedef struct {
    int parts, width; /* the blocks of a group, and the units of each. Together they may be more
                         than the layer has */
    int rows, groups;
    bool clustered; /* each group is a cluster; if not, several parts need a cooperative launch */
    RecurrentPass forward, backward;
    double us; /* for one pass over a batch, roughly */
} RecurrentLayout;

/* The quickest by a model of the card, so always the same. It has no parts if a single sample would
 * outgrow a block's shared memory. */
RecurrentLayout recurrent_layout(const Plan *plan, const Recurrence *recurrence);
