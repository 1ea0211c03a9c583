/* An experiment is a config with all that it stands for: its data, program and callbacks. It is
 * made in stages, so that a caller can start a device as soon as the config has named one:
 *
 *     config_load(&experiment.config, ...)
 *     experiment_read(&experiment, ...)
 *     experiment_load_data(&experiment, ...)      or set experiment.dataset
 *     experiment_build(&experiment, ...)
 *
 * It lives in the config's arena, and must not move. */
#pragma once

#include "data/spec.h"
#include "program/generation.h"
#include "train/callbacks.h"
#include "train/checkpoint.h"
#include "train/event.h"
#include "world/world.h"

typedef struct {
    Config config;
    Spec spec;
    DataSpec data;
    Dataset dataset;
    const char *data_hash; /* if whoever set the dataset knows it; else NULL */
    Program program;
    Callbacks callbacks;
    bool continues;            /* a stored run, and not a new one */
    const Prediction *sampled; /* what the sample callback draws, or NULL */
    const Generation *written; /* or the text that it writes */
    World *world; /* NULL, unless it is set before experiment_build for a data-parallel run */
} Experiment;

bool experiment_read(Experiment *experiment, Error *error);
/* In place of config_load and experiment_read: the config that a checkpoint holds, with the
 * overrides. The dataset gets the fields that the run was trained on, and no samples. */
bool experiment_read_stored(Experiment *experiment, Arena *arena, const Checkpoint *checkpoint,
                            Overrides overrides, Error *error);
/* The same for a config that is given to continue the run that `run` describes. */
bool experiment_read_continued(Experiment *experiment, Arena *arena, const Config *given,
                               const CheckpointInfo *run, Error *error);
/* Fits the data to the dataset's fields, if it has any already. Completes the request with what the
 * config says. */
bool experiment_load_data(Experiment *experiment, DataRequest request, Error *error);
bool experiment_build(Experiment *experiment, Error *error);
/* Passes on what loading the data and building the program had to say. After a failure of
 * either, the notes often explain it. */
void experiment_tell_notes(const Experiment *experiment, EventSink sink);

/* A hash of every sample, in hexadecimal. */
const char *experiment_data_hash(const Experiment *experiment);
/* The same, from a dataset_checksum that the caller has taken. */
const char *experiment_hash_text(const Experiment *experiment, uint64_t checksum);
/* 0 if there is no such split. */
int64_t experiment_samples(const Experiment *experiment, SplitId split);
/* The SplitId that the evaluate callback scores, or -1 if it has nothing to do. */
int experiment_watched_split(const Experiment *experiment);
/* Whether a run scores the split: it is there, and is held out or watched. */
bool experiment_scores(const Experiment *experiment, SplitId split);
/* Refuses what only training would miss: no samples, or no such split to evaluate. */
bool experiment_check_trainable(const Experiment *experiment, Error *error);
