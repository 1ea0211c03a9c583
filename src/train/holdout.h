/* `data.holdout`, `folds` and `series.splits` cut their splits from the training files by place. So
 * after a change to the data they cut other samples, some of which were trained on. A checkpoint
 * therefore records which samples were held out. */
#pragma once

#include "train/experiment.h"

/* Whether the split is cut from the training files. */
bool holdout_makes(const Experiment *experiment, SplitId split);
/* The key of `data` that does so. */
const char *holdout_key(const Experiment *experiment);
/* A hash of val, or "none" if that is not cut from the training files; and if test is, a space and
 * a hash of test. */
const char *holdout_hash(const Experiment *experiment);
/* Whether holdout_check needs every split to be loaded, and not only the one that it checks. */
bool holdout_needs_all(const Experiment *experiment, const CheckpointInfo *trained);
/* Refuses a split that is cut from the training files, unless the run was trained without it. */
bool holdout_check(const Experiment *experiment, SplitId split, const CheckpointInfo *trained,
                   Error *error);
