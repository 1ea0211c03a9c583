/* From a command's first operand to an experiment. What these make lives in the invocation's arena,
 * as the back end needs it to. */
#pragma once

#include "cli/command.h"
#include "hub/architecture.h"
#include "train/overrides.h"
#include "train/weights.h"

/* Whether a path is a run directory or a safetensors file, and so no config. */
bool is_checkpoint_path(const char *path);

/* Reads the config, with the overrides. */
bool load_config(Invocation *invocation, Experiment **experiment, Error *error);
/* The same for the config in a checkpoint. The dataset has the fields that it was trained on. */
bool load_checkpoint(Invocation *invocation, ModelUse use, Experiment **experiment,
                     Checkpoint *checkpoint, Error *error);
/* A config, for using its `weights` untrained. They mean what they did in training only if the data
 * is prepared as it was then, so if all come from one checkpoint, that is `origin` and the dataset
 * has its fields. Otherwise the path of `origin` is NULL. */
bool load_config_as_trained(Invocation *invocation, Experiment **experiment, Checkpoint *origin,
                            Error *error);

/* A model to predict with: a checkpoint, or a config with `weights`. */
typedef struct {
    Experiment *experiment;
    Checkpoint checkpoint; /* whose path is NULL unless the whole model is from one */
    Weights weights;
    Names sources; /* the config's files, data and weights, which no output may replace */
} LoadedModel;

/* Reads it, and gives its dataset the fields. The caller then builds the experiment. */
bool load_model(Invocation *invocation, LoadedModel *model, Error *error);
bool load_model_weights(Invocation *invocation, LoadedModel *model, Error *error);

/* The file of --architecture, or else those that are built into the program. */
bool load_architectures(const Invocation *invocation, ArchitectureFiles *files, Error *error);

/* Loads the data, shows what there is to say of it, and builds the program. */
bool load_data_and_build(Invocation *invocation, Experiment *experiment, DataRequest request,
                         Error *error);
