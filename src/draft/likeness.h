/* Whether a model is still the published one that it started from. An exported folder holds only
 * weights and settings, so a library would pass over any change to the layers in silence. */
#pragma once

#include "hub/architecture.h"
#include "train/experiment.h"

/* Refuses a model that computes something else than a draft would with the same weights. `scores`
 * is its last layer's output, and `record` is from hub_origin_record. A model that none of the
 * architectures describes is taken on trust. */
bool likeness_check(const Experiment *experiment, const Prediction *scores, const char *record,
                    ArchitectureFiles architectures, Error *error);
