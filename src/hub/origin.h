/* What a run remembers of the published model that it started from, so that it can be exported in
 * the same form after the folder has gone. It is one JSON object:
 *
 *     weights   the config's `weights` section, as YAML
 *     tensors   the shape of each of the folder's tensors, by its name
 *     files     the text of config.json, and of the tokenizer's and other small files */
#pragma once

#include "hub/folder.h"
#include "hub/naming.h"

typedef struct {
    const char *name;
    enum {
        FILE_OF_MODEL,
        FILE_OF_TOKEN_LISTS, /* kept only where there is no tokenizer.json */
        FILE_OF_EMBEDDING,   /* it does not describe the model with a new head */
    } use;
} HubFile;

/* The only names under `files` that are ever read or written. The last has no name. */
extern const HubFile hub_small_files[];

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
/* One of its files; `json` is NULL if the folder had none of that name. */
bool hub_origin_json(Arena *arena, const HubOrigin *origin, const char *name, const Json **json,
                     Error *error);
