/* Finding the checkpoint that a run goes on from, and holding it against the config given now. */
#pragma once

#include "train/checkpoint.h"
#include "train/event.h"
#include "train/experiment.h"

/* Reads the newest valid checkpoint of a run directory, and warns of any that it skips. If the
 * directory has none, valid or not, the checkpoint's path is NULL. */
bool resume_find(Arena *arena, const char *folder, EventSink sink, Checkpoint *checkpoint,
                 Error *error);

/* The progress of a run that has not begun. */
Progress resume_fresh_progress(const Experiment *experiment);
/* Refuses a checkpoint of another model, seed, data or batch size. Otherwise notes what else has
 * changed, and gives its progress less whatever those changes make meaningless. */
bool resume_reconcile(const Experiment *experiment, const CheckpointInfo *now,
                      const Checkpoint *checkpoint, EventSink sink, Progress *progress,
                      Error *error);
