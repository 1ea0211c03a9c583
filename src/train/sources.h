/* The files that a run was made from. Its checkpoints list them, so that no output replaces one.
 *
 * The list is a JSON array. A file has its `path`, and a `sample`: a hash of its size and of both
 * its ends, by which it is known after a move. A folder whose images were read has `images`. A run
 * of format 1 has only the paths that its config names. */
#pragma once

#include "train/experiment.h"

/* The config files and data of an experiment. */
Names sources_of(const Experiment *experiment);
/* Lists `paths` and the experiment's folders of images, after what `earlier` lists. That is the
 * list of the checkpoint that is resumed or gives the weights, or NULL. */
const char *sources_record(const Experiment *experiment, Names paths, const char *earlier);
/* Whether the run was made from any of these files or folders, as they are now or were before. */
bool sources_include(const CheckpointInfo *run, Names paths);
/* Refuses to write `path` if it is one of the command's `inputs`, is read-only, or is a source of
 * the checkpoint, which may be NULL or have a NULL path. */
bool sources_check_output(const char *path, Names inputs, const Checkpoint *checkpoint,
                          Error *error);
