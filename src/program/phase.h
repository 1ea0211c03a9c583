/* One update of a training step: a loss, the tensors that it trains, and their optimizer. */
#pragma once

#include "model/model.h"

typedef struct {
    const Tree *tree;
    const char *name;   /* NULL for the one phase that a plain `loss` is */
    PatternList update; /* empty for every parameter */
    const Tree *loss_tree, *optimizer_tree;
    int repeat;

    Definitions terms; /* a loss that is one expression has one, without a name */
    Variant optimizer;
    int first_meter; /* its own if it has a name, and then its named terms' */
} Phase;

extern const Schema phase_schema;
