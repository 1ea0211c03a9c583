/* From a command's first operand to an experiment. What these make lives in the invocation's arena,
 * as the back end needs it to. */
#pragma once

#include "cli/command.h"
#include "train/overrides.h"

/* Whether a path is a run directory or a safetensors file, and so no config. */
bool is_checkpoint_path(const char *path);

/* Reads the config, with the overrides. */
bool load_config(Invocation *invocation, Experiment **experiment, Error *error);
/* The same for the config in a checkpoint. The dataset has the fields that it was trained on. */
bool load_checkpoint(Invocation *invocation, ModelUse use, Experiment **experiment,
                     Checkpoint *checkpoint, Error *error);
/* Loads the data, shows what there is to say of it, and builds the program. */
bool load_data_and_build(Invocation *invocation, Experiment *experiment, DataRequest request,
                         Error *error);
