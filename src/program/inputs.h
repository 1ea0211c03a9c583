/* How fields enter a graph: read from columns and scaled, or generated; and augmented. */
#pragma once

#include "data/spec.h"
#include "model/lowering.h"
#include "program/class_weights.h"

typedef struct {
    Fields fields; /* for generated data, none until inputs_describe */
    Definitions generated;
    VariantList augmentations;
    int64_t steps_per_epoch;
    ClassWeights class_weights;
} Inputs;

typedef enum {
    FEED_TRAINING,   /* augmented */
    FEED_EVALUATION, /* generated fields are drawn from streams of their own */
    FEED_COLUMNS,    /* generated fields too are read from columns */
} Feed;

bool inputs_read(const Spec *spec, const DataSpec *data, const Dataset *dataset, Inputs *inputs,
                 Error *error);
/* The part of Field.scale that a metric undoes. An image's own units are 0 to 1, whatever the depth
 * of its file. */
double inputs_own_scale(const Field *field);
/* Gives the lowering every field, by name. */
void inputs_lower(Lowering *lw, const Inputs *inputs, Feed feed);
/* Learns the shapes of generated fields from a lowering of the whole config, and checks that each
 * augmentation has a field that it can change, and that the class weights are used. */
bool inputs_describe(Inputs *inputs, Lowering *lw, Error *error);
