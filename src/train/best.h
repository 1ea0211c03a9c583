/* Keeping a run directory's best.safetensors true to the history that the run goes on from. */
#pragma once

#include "train/checkpoint.h"
#include "train/event.h"

/* For a run that is rewound to `resumed`. If its best.safetensors is not the one that `resumed`
 * tells of, gives it another name and notes so. */
bool best_retire(const Checkpoint *resumed, const char *folder, EventSink sink, Error *error);
/* Gives a run directory that lacks a best.safetensors the one that `standing` tells of: `resumed`
 * itself, or the best or a step-N beside it. If it is none of those, notes so. */
bool best_bring(const Checkpoint *resumed, const Standing *standing, const char *folder,
                EventSink sink, Error *error);
