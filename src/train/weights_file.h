/* The file that a config's `weights` names, and loading a model's tensors from it. */
#pragma once

#include "train/checkpoint.h"
#include "train/event.h"
#include "train/experiment.h"

typedef struct {
    Arena *arena;
    const WeightsSpec *spec;
    Checkpoint source; /* for plain weights only its path and file, and perhaps an origin */
    Names paths;       /* of all that was read */
} WeightsFile;

bool weights_file_open(WeightsFile *file, Arena *arena, const WeightsSpec *spec, EventSink sink,
                       Error *error);
/* Loads what `match` selects into the flat array, and sets `loaded` for those slots. With NULL
 * `values`, it only checks the names and shapes. */
bool weights_file_load(const WeightsFile *file, const Program *program, EventSink sink,
                       float *values, bool *loaded, Error *error);

/* Takes a tensor in the file's order into the flat array, unless it is not finite. */
bool weights_take(const char *path, const Slot *slot, const float *tensor, float *values,
                  Error *error);
