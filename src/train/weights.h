/* Filling a program's flat state array: afresh, from `weights`, or from a checkpoint. */
#pragma once

#include "train/checkpoint.h"
#include "train/event.h"
#include "train/experiment.h"

typedef struct {
    float *values;
    bool *loaded;          /* for each of the model's slots, whether it came from a file */
    Names sources;         /* the files that `weights` led to */
    const char *origin;    /* CheckpointInfo.origin, of those or of the checkpoint */
    CheckpointInfo parent; /* if `weights` names a checkpoint, what it says of its data */
} Weights;

/* Reads the checkpoint from which the config's `weights` takes the whole model. If it takes only a
 * part, or names plain weights or nothing, the path is NULL. */
bool weights_read_origin(const Experiment *experiment, Checkpoint *origin, Error *error);

/* Initial values alone, for a rank that will be sent the real ones. */
bool weights_blank(const Experiment *experiment, Weights *weights, Error *error);
/* The state of step 0: initial values, and over them the config's `weights`. */
bool weights_start(const Experiment *experiment, EventSink sink, Weights *weights, Error *error);
/* The model's tensors from a checkpoint, and over them the config's `weights`. */
bool weights_trained(const Experiment *experiment, const Checkpoint *checkpoint, EventSink sink,
                     Weights *weights, Error *error);
/* All of a checkpoint's tensors. Optimizer state that it lacks starts afresh, with a warning. */
bool weights_resume(const Experiment *experiment, const Checkpoint *checkpoint, EventSink sink,
                    Weights *weights, Error *error);
/* Refuses a graph that reads a tensor of the model which was not loaded. */
bool weights_check_loaded(const Weights *weights, const Graph *graph, Error *error);
