/* The folder that a sweep is given with --out. */
#pragma once

#include "sweep/snapshot.h"
#include "train/event.h"

#define SWEEP_SUMMARY "summary.csv"

/* Refuses one that holds a single run, its `config` or a file of the user's that the sweep would
 * replace, or without `resumes` another sweep. */
bool sweep_folder_check(const char *out, ConfigSnapshot config, bool resumes, Error *error);
/* Notes the runs there that are not among the trials, as when the keys are given in another order.
 */
void sweep_folder_note_others(const char *out, const Trials *trials, EventSink sink);
/* Deletes the out-of-fold predictions of an earlier winner, and the temporaries that a killed sweep
 * left. */
bool sweep_folder_tidy(const char *out, Error *error);
