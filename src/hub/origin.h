/* What a run remembers of the published model that it started from, so that it can be exported in
 * the same form after the folder has gone. It is one JSON object:
 *
 *     weights   the config's `weights` section, as YAML
 *     tensors   the shape of each of the folder's tensors, by its name
 *     files     the text of config.json, and of the tokenizer's and other small files */
#pragma once

#include "hub/folder.h"
#include "hub/naming.h"

/* The only names under `files` that are ever read or written. It ends with NULL, and those from
 * HUB_FIRST_POOLING_FILE on belong to a sentence embedding. */
extern const char *const hub_small_files[];
enum { HUB_FIRST_POOLING_FILE = 9 };

/* `record` is NULL if the folder has no config.json. */
bool hub_origin_record(Arena *arena, const char *folder, const Tree *weights,
                       const Safetensors *tensors, const char **record, Error *error);

typedef struct {
    Naming naming;
    Safetensors tensors; /* with shapes, and no data */
    const Json *files;
    const Json *config;
} HubOrigin;

bool hub_origin_read(Arena *arena, const char *record, HubOrigin *origin, Error *error);
