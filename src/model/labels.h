/* Which fields a config uses as class labels. The data cannot be loaded without knowing, and the
 * layers cannot be read without the data, so this works on the config's text. */
#pragma once

#include "base/file.h"
#include "config/config.h"

typedef enum { AS_LABELS, AS_CHANCES } LabelUse;

/* The names that reach a function or layer that takes them so, directly or as a network's input.
 * Mistakes in the config are passed over, for whatever reads it in earnest to report. */
Names labels_find(Config *config, LabelUse use);
