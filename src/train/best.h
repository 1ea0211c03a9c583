/* A run's best checkpoint: finding it, and keeping best.safetensors true to the history that the
 * run goes on from. */
#pragma once

#include "train/checkpoint.h"
#include "train/event.h"

/* Reads the checkpoint that `standing` tells of, from a folder's best.safetensors or step-N. Those
 * may be absent, of a later step or of another run, and then the path of `best` is NULL. */
bool best_find(Arena *arena, const char *folder, const Standing *standing, Checkpoint *best,
               Error *error);
/* Takes the checkpoint that checkpoint_locate found for the path `named`. A run directory stands
 * for its best weights if it stopped early or diverged. Those are then read, with a note. */
bool best_choose(Arena *arena, const char *named, EventSink sink, Checkpoint *checkpoint,
                 Error *error);

/* Sets best.safetensors aside, with a note, unless it is the one that `standing` describes. */
bool best_retire(const Standing *standing, const char *folder, EventSink sink, Error *error);
/* Gives a run directory that lacks a best.safetensors the one that `standing` tells of: `resumed`
 * itself, or the best or a step-N beside it. If it is none of those, notes so. */
bool best_bring(const Checkpoint *resumed, const Standing *standing, const char *folder,
                EventSink sink, Error *error);
