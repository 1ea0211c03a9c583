/* Opening what earlier releases stored. It is all done on loading, here and in migrate_config.h, so
 * that the rest of the program knows only the current format. */
#pragma once

#include "formats/safetensors.h"

enum { CHECKPOINT_FORMAT = 2 };

/* Brings a verified checkpoint of an earlier format up to the current one, in memory. */
bool migrate_checkpoint(Arena *arena, Safetensors *file, int format, Error *error);
