/* Keeping what a resume would replace in a run directory, where nothing else holds it. */
#pragma once

#include "train/checkpoint.h"
#include "train/event.h"

/* For a run directory without checkpoints. Refuses it if its log says that the run was finished. */
bool history_check_unfinished(const char *folder, Error *error);
/* Sets aside a config.yaml that a user has edited. If the run starts
 * afresh, which a NULL path in `resumed` says, the log and config of the earlier attempt are set
 * aside too. */
bool history_keep(const char *folder, const Checkpoint *resumed, EventSink sink, Error *error);
