/* A run keeps the defaults of the release that it began under. Where a default has changed since,
 * the old one is written into the run's config as an ordinary key: into the config that is stored,
 * and into the one that a user gives to resume it. */
#pragma once

#include "config/config.h"
#include "train/checkpoint.h"

/* Call it before any part of the config is read. A key that the config states is left alone. */
bool migrate_config(Config *config, const CheckpointInfo *run, Error *error);
