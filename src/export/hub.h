/* A model in the form of the published one that it started from, for timm or transformers. */
#pragma once

#include "export/export.h"

/* `scores` is the last layer's output, and `record` is from hub_origin_record. The folder must be
 * new or empty. */
bool export_hub_folder(Arena *arena, const Export *export, const Prediction *scores,
                       const char *record, const char *folder, Error *error);
