/* Which fields a config uses as class labels, as the ids of an embedding or a one_hot (which are
 * labels too), as probabilities or as images. The data cannot be loaded without knowing, and the
 * layers cannot be read without the data, so this works on the config's text. */
#pragma once

#include "base/file.h"
#include "config/config.h"

typedef enum { AS_LABELS, AS_LOOKUPS, AS_CHANCES, AS_IMAGES } FieldUse;

/* The names that reach a function or layer that takes them so, directly or as a network's input. An
 * image may also come by way of arithmetic, and of layers that keep its axes. Mistakes in the
 * config are passed over, for whatever reads it in earnest to report. */
Names fields_used_as(Config *config, FieldUse use);
