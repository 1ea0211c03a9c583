/* `data.holdout` picks samples by their places in the data, so after any change to the data it
 * picks others, some of which were trained on. A checkpoint records which were held out. */
#pragma once

#include "train/experiment.h"

/* A hash of the samples that `holdout` has made into val, or "none". */
const char *holdout_hash(const Experiment *experiment);
/* Whether holdout_check needs every split to be loaded, and not only val. */
bool holdout_needs_all(const Experiment *experiment, const CheckpointInfo *trained);
/* Refuses a val split, made by `holdout`, that is not the one that the run was trained without. */
bool holdout_check(const Experiment *experiment, const CheckpointInfo *trained, Error *error);
