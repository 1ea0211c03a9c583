/* One update of the weights, as more nodes in the graph that computed the loss. */
#pragma once

#include "model/lowering.h"
#include "model/schedule.h"

typedef struct {
    const Variant *optimizer;
    const Pace *pace;
    const char *prefix; /* of the names of the optimizer's own tensors */
    int turn, turns;    /* this is update `turn`, from 0, of the `turns` that it makes in a step */
    const int *slots;   /* the parameters that it may change */
    int count;
    bool has_ranks; /* several processes share each batch */
    /* Where batches accumulate, how much each sample of this one counts; 0 if all count alike. */
    Value batch_weight;
} Descent;

/* Writes the parameters that lower the batch's mean of `loss`, which is one number a sample. Those
 * that it does not depend on are left alone. Returns how many were written. */
int optimizer_descend(Lowering *lw, const Descent *descent, Value loss);

/* Whether this batch ends a step: the constant 1, unless batches accumulate. */
Value optimizer_applies(Graph *g, const Pace *pace);
/* A slot of the optimizer's own, named PREFIX.NAME.PARAMETER, with that parameter's shape. */
int optimizer_slot(Lowering *lw, const char *prefix, const char *name, int parameter,
                   SlotRole role);
