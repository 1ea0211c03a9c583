/* Carrying on a sweep that an earlier release began. That release held out other rows and encoded
 * them otherwise, so a trial that began now could not be compared with its trials. Each new trial
 * therefore takes its data, and that release's defaults, from one of them: its elder. */
#pragma once

#include "sweep/trials.h"
#include "train/checkpoint.h"

/* The folder of each trial's elder, or NULL where no trial of the same data has been saved. The
 * result is NULL if the sweep is of this release. */
const char **elders_find(Arena *arena, const Trials *trials, const char *out);
/* Sets `info` to what the elder's checkpoint says, or to NULL if `folder` is. */
bool elder_read(Arena *arena, const char *folder, const CheckpointInfo **info, Error *error);
