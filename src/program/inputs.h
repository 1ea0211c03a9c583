/* How fields enter a graph: read from columns and scaled, or generated; and augmented. */
#pragma once

#include "data/spec.h"
#include "model/lowering.h"

typedef struct {
    Fields fields; /* for generated data, none until inputs_describe */
    Definitions generated;
    VariantList augmentations;
} Inputs;

typedef enum {
    FEED_TRAINING,   /* augmented */
    FEED_EVALUATION, /* generated fields are drawn from streams of their own */
    FEED_COLUMNS,    /* generated fields too are read from columns */
} Feed;

/* `fields` are those that were loaded. */
bool inputs_read(Config *config, const DataSpec *data, Fields fields, Inputs *inputs, Error *error);
/* The part of Field.scale that a metric undoes. An image's own units are 0 to 1, whatever the depth
 * of its file. */
double inputs_own_scale(const Field *field);
/* Gives the lowering every field, by name. */
void inputs_lower(Lowering *lw, const Inputs *inputs, Feed feed);
/* Learns the shapes of generated fields from a lowering that has them, and checks that each
 * augmentation has a field that it can change. */
bool inputs_describe(Inputs *inputs, const Lowering *lw, Error *error);
