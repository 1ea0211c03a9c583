/* Finding the checkpoint that a run goes on from. */
#pragma once

#include "train/checkpoint.h"
#include "train/event.h"

/* Reads the newest checkpoint of a run directory that training can go on from, and tells of any
 * that it skips. If there is none, and none is damaged, the checkpoint's path is NULL. */
bool resume_find(Arena *arena, const char *folder, EventSink sink, Checkpoint *checkpoint,
                 Error *error);
/* The same for the checkpoint or run directory of --resume=PATH, but to find none is an error. */
bool resume_open(Arena *arena, const char *path, EventSink sink, Checkpoint *checkpoint,
                 Error *error);
