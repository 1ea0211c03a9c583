/* The config's `class_weights`: how much each class counts in cross_entropy and bce. */
#pragma once

#include "data/dataset.h"
#include "ir/shape.h"
#include "program/spec.h"

typedef struct {
    int field;           /* that they are for */
    Shape shape;         /* as Facts.class_weights has it */
    const float *values; /* NULL if the config has none */
} ClassWeights;

bool class_weights_read(const Spec *spec, const Dataset *dataset, ClassWeights *weights,
                        Error *error);
