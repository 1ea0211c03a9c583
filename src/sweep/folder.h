/* The folder that a sweep is given with --out. */
#pragma once

#include "sweep/snapshot.h"
#include "train/event.h"

#define SWEEP_SUMMARY "summary.csv"

/* Refuses one that holds a single run, its `config` or a file of the user's that the sweep would
 * replace, or without `resumes` another sweep. */
bool sweep_folder_check(const char *out, ConfigSnapshot config, bool resumes, Error *error);
/* Notes the runs there that are not among the trials. If there are several and none is among them,
 * as when the keys are left out, that is an error: the new ranking would replace theirs. */
bool sweep_folder_check_runs(const char *out, const Trials *trials, EventSink sink, Error *error);
/* Deletes the out-of-fold predictions of an earlier winner, and the temporaries that a killed sweep
 * left. */
bool sweep_folder_tidy(const char *out, Error *error);
