/* A published model's folder, laid out as on the Hugging Face hub. Its files came from a stranger,
 * so a name in one of them is only ever looked for in the folder itself. */
#pragma once

#include "base/json.h"
#include "formats/safetensors.h"

#define HUB_CONFIG "config.json"
#define HUB_WEIGHTS "model.safetensors"

/* Whether a path is such a folder, a model's folder in the hub's cache, or an index of shards. */
bool hub_recognize(Arena *arena, const char *path);
/* The folder with the files: `path` itself, or for a model in the hub's cache its snapshot. */
bool hub_locate(Arena *arena, const char *path, const char **folder, Error *error);
bool hub_has(Arena *arena, const char *folder, const char *name);
/* `json` is NULL if the folder has no such file. */
bool hub_read_json(Arena *arena, const char *folder, const char *name, const Json **json,
                   Error *error);

typedef struct {
    const char *path; /* of the one file, or of the index of the shards */
    Names files;      /* all that were read */
    Safetensors all;  /* mapped, so see base/mapping.h */
} HubTensors;

/* For a path that hub_recognize knows. */
bool hub_read_tensors(Arena *arena, const char *path, HubTensors *tensors, Error *error);
