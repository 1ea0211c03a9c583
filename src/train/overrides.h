/* KEY=VALUE arguments for a model that is trained already. Each has its effect, or is refused. */
#pragma once

#include "train/experiment.h"

typedef enum { USE_SCORE, USE_PREDICT } ModelUse;

/* `now` is the checkpoint's config as experiment_read_stored gave it, with the overrides. One that
 * only repeats what the run was trained with is no change. */
bool overrides_check(const Experiment *now, const Checkpoint *checkpoint, ModelUse use,
                     Error *error);
/* The same for a config of the user's own, of which only data.fields need agree with the run's. */
bool overrides_check_fields(const Experiment *now, const Checkpoint *checkpoint, Error *error);
