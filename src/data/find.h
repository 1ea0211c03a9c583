/* The first stage: which file gives which field of which split. */
#pragma once

#include "data/source.h"

/* Recognises the layout of `root`, which is the config's `path`, its `fallback` or NULL, and adds
 * the files that the config names. `paths` gets the files and folders that it was given. */
bool find_sources(const DataContext *cx, const char *root, Sources *sources, Names *paths);
/* False for a split that the request lets a load leave out. */
bool split_is_needed(const DataContext *cx, SplitId split);
