/* How a --resume with no --out finds its run: by the name, seed, model and data. */
#pragma once

#include "train/experiment.h"

/* `data` is the hash of the samples, as a checkpoint holds it. */
bool identity_of(const Experiment *experiment, const char *data, uint64_t *identity, Error *error);

/* Finds the newest run under runs/ that `given` would continue; `folder` is NULL if there is none.
 * `given` has been read. If that takes its data, it is loaded and built, and `is_built` is set. */
bool identity_search(Experiment *given, DataRequest request, bool *is_built, const char **folder,
                     Error *error);
