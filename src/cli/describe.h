/* What `info` has to say of a file, as members of a JSON object. */
#pragma once

#include "base/json.h"

/* A checkpoint, a run directory, a data file, or a folder that `data.path` would recognise. */
bool describe_path(Arena *arena, const char *path, JsonWriter *json, Error *error);

void describe_shape(JsonWriter *json, const int64_t *dim, int rank);
