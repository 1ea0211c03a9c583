/* An architecture is a YAML file: the `vars`, `model` and `weights` of a config, and a `hub`
 * section that relates them to a published model's config.json. docs/architectures.md describes it.
 */
#pragma once

#include "config/options.h"
#include "hub/folder.h"

typedef enum { READS_PHOTOS, READS_TEXT } Reads;
typedef enum { HEAD_FEATURES, HEAD_SCORES, HEAD_NEXT_TOKEN, HEAD_CLASSES } HeadKind;

/* The layers that follow the architecture's `model`. Each tree may be NULL. */
typedef struct {
    const Tree *when, *layers, *outputs;
    const char *class; /* of a classifier: what transformers calls the model with this head */
    HeadKind gives;
} Head;

typedef struct {
    const Tree *when, *vars;
} Member;

typedef struct {
    const char *path, *text; /* of the file */
    const Tree *root;

    Reads reads;
    LIST_OF(Member) members;
    const Tree *var_settings, *needs;
    Head classifier;
    LIST_OF(Head) heads;
    const char *lr, *head_lr; /* for fine-tuning, as arithmetic over the vars */
    const char *lora;         /* the glob of the layers to adapt where memory is short, or NULL */
} Architecture;

typedef struct {
    const char *path, *text;
} ArchitectureFile;

typedef VEC(ArchitectureFile) ArchitectureFiles;

/* A folder, and what it turns out to hold. */
typedef struct {
    Arena *arena;
    const char *folder;
    const Json *config;
    Architecture architecture;
    const Tree *vars; /* the architecture's, with this model's sizes */
    const Head *head; /* the published one, or NULL if the architecture lacks it */
} HubModel;

/* Refuses a model that none of the architectures describes, or a setting that its own lacks. */
bool hub_model_open(Arena *arena, const char *path, ArchitectureFiles architectures,
                    HubModel *model, Error *error);
/* A value of a JSON file by its dotted path; NULL if it is absent or null. */
const Json *hub_setting(Arena *arena, const Json *json, const char *path);
/* Fills `error` for a setting of one of the folder's files whose value we lack, and is false. */
bool hub_refuse(const HubModel *model, const char *file, const char *key, const Json *value,
                Error *error);
/* The value of one of the vars that is a plain number, or else `otherwise`. */
int64_t hub_model_size(const HubModel *model, const char *var, int64_t otherwise);
/* The text of one of the architecture's sections, in whole lines, without the line of its key. */
const char *architecture_section(Arena *arena, const Architecture *architecture, const char *key);
