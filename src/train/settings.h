/* What a key of the config means to a run that has been trained already. */
#pragma once

#include "config/resolved.h"
#include "train/checkpoint.h"

typedef enum {
    SETTING_INCIDENTAL,  /* where and how the run is carried out and reported */
    SETTING_LENGTH,      /* when it ends */
    SETTING_TRAINING,    /* what its steps do, or which of them is the best */
    SETTING_PREPARATION, /* how the samples are made from the files */
    SETTING_MODEL,
} SettingKind;

/* `path` is a key as an override names it. */
SettingKind setting_kind(const char *path);
/* Whether `path` is `key`, or a key inside it. */
bool setting_is_under(const char *path, const char *key);
/* The NAME of vars.NAME or outputs.NAME, which expressions may use; NULL for any other key. */
const char *setting_defined_name(Arena *arena, const char *path);
/* Whether any text in the tree, which may be NULL, has `name` as a whole word. */
bool setting_mentions(const Tree *tree, const char *name);
/* Whether a part of the config uses that var, directly or through other vars. */
bool setting_uses_var(Arena *arena, const Config *config, const Tree *tree, const char *name);
/* "optimizer.lr was 0.1 and is now 0.01" */
const char *setting_change_text(Arena *arena, const ConfigChange *change);

/* What differs between a checkpoint's own config, `before`, and `now`. Both have been read whole. A
 * changed var that the data's fields use counts as a change in those. */
bool settings_diff(Arena *arena, const Checkpoint *checkpoint, const Config *before,
                   const Config *now, ConfigChanges *changes, Error *error);
