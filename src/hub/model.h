/* A published model: its folder, and the architecture that its config.json turns out to have. */
#pragma once

#include "hub/architecture.h"
#include "hub/folder.h"

typedef struct {
    Arena *arena;
    const char *folder;
    const Json *config;
    Architecture architecture;
    const Tree *vars;       /* the architecture's, with this model's sizes */
    const char *activation; /* as a layer in YAML; NULL if the architecture has no such setting */
    const Head *head;       /* the published one, or NULL if the architecture lacks it */
} HubModel;

/* Refuses a model that none of the architectures describes, or a setting that its own lacks. */
bool hub_model_open(Arena *arena, const char *path, ArchitectureFiles architectures,
                    HubModel *model, Error *error);
/* The same for a model that has only its `arena`, `folder` and `config` so far. */
bool hub_model_describe(HubModel *model, ArchitectureFiles architectures, Error *error);
/* Fills `error` for a setting of one of the folder's files whose value we lack, and is false. */
bool hub_refuse(const HubModel *model, const char *file, const char *key, const Json *value,
                Error *error);
/* The value of one of the vars that is a plain number, or else `otherwise`. */
int64_t hub_model_size(const HubModel *model, const char *var, int64_t otherwise);
/* Appends some of the architecture's layers, with this model's activation in them. */
void hub_model_put_layers(const HubModel *model, const char *layers, Text *text);
