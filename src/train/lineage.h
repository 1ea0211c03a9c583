/* What a model's weights have been trained on, in their own run and in those that it started from.
 * `data.holdout` picks samples by their places, so on changed data, or with other settings, it
 * would pick some of those, and its scores on val would be too good.
 *
 * The record is a JSON array with an object for each run. Its `marks` (see data/marks.h) are of
 * some training samples that occur once in the data, and `repeats` says how many matches to expect
 * by chance for each sample of val. Those show a small overlap with a large val. For a small val, a
 * run with more samples also has a `filter` of many more, with its own `filter_repeats`. `marked`
 * is the share of its samples that were looked at for either. */
#pragma once

#include "train/experiment.h"

/* The record of `earlier`, which may be NULL or empty, and after it that of this experiment. */
const char *lineage_record(const Experiment *experiment, const char *earlier);
/* Refuses a split that is cut from the training files (holdout.h), if the checkpoint that the
 * config's `weights` names was trained on some of it. A split that is too small to tell by is
 * refused if it comes from that run's own files, and otherwise gets a note. `parent` is all NULL
 * for plain weights, or for none. */
bool lineage_check(const Experiment *experiment, const CheckpointInfo *parent, EventSink sink,
                   Error *error);
