/* Finding the sources that a config names, and recognising the usual layouts of data sets. */
#pragma once

#include "data/loader.h"

/* `root` is the config's `path`, its `fallback`, or NULL. */
bool layout_find(Loader *loader, const char *root);
