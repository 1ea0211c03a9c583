/* An architecture is a YAML file: the `vars`, `model` and `weights` of a config, and a `hub`
 * section that relates them to a published model's config.json. docs/architectures.md describes it.
 */
#pragma once

#include "config/options.h"

typedef enum { READS_PHOTOS, READS_TEXT } Reads;
typedef enum { HEAD_FEATURES, HEAD_SCORES, HEAD_NEXT_TOKEN, HEAD_CLASSES } HeadKind;

/* The layers that follow the architecture's `model`. Each tree may be NULL. */
typedef struct {
    const Tree *when, *layers, *outputs;
    const char *transformers_class; /* of a model with this head, if it is the classifier */
    HeadKind gives;
} Head;

typedef struct {
    const Tree *when, *vars;
} Member;

typedef struct {
    const char *setting, *usual;
} ActivationSetting;

typedef struct {
    const char *text; /* of the file */
    const Tree *root;

    Reads reads;
    LIST_OF(Member) members;
    const Tree *var_settings, *needs;
    const ActivationSetting *activation; /* or NULL */
    Head classifier;
    LIST_OF(Head) heads;
    const char *lr, *head_lr; /* for fine-tuning, as arithmetic over the vars */
    const char *lora;         /* the glob of the layers to adapt where memory is short, or NULL */
} Architecture;

typedef struct {
    const char *path, *text;
} ArchitectureFile;

typedef VEC(ArchitectureFile) ArchitectureFiles;

bool architecture_read(Arena *arena, ArchitectureFile file, Architecture *architecture,
                       Error *error);
/* The text of one of the architecture's sections, in whole lines, without the line of its key. */
const char *architecture_section(Arena *arena, const Architecture *architecture, const char *key);
