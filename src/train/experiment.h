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
#include "program/program.h"
#include "train/callbacks.h"
#include "world/world.h"

typedef struct {
    Config config;
    Spec spec;
    DataSpec data;
    Dataset dataset;
    Program program;
    Callbacks callbacks;
    const Prediction *sampled; /* what the sample callback draws, or NULL */
    World *world; /* NULL, unless it is set before experiment_build for a data-parallel run */
} Experiment;

bool experiment_read(Experiment *experiment, Error *error);
/* Completes the request with what the config says. */
bool experiment_load_data(Experiment *experiment, DataRequest request, Error *error);
bool experiment_build(Experiment *experiment, Error *error);

/* 0 if there is no such split. */
int64_t experiment_samples(const Experiment *experiment, SplitId split);
/* The SplitId that the evaluate callback scores, or -1 if it has nothing to do. */
int experiment_watched_split(const Experiment *experiment);
/* Whether a run scores the split: it is there, and is held out or watched. */
bool experiment_scores(const Experiment *experiment, SplitId split);
/* Refuses what only training would miss: no samples, or no such split to evaluate. */
bool experiment_check_trainable(const Experiment *experiment, Error *error);
