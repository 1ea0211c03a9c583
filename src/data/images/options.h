/* The `data.images` section of a config. */
#pragma once

#include "config/options.h"

typedef enum { LABELS_AUTO, LABELS_FOLDERS, LABELS_NAMES } ImageLabels;
typedef enum { PAIR_BY_NAME, PAIR_BY_ORDER } ImagePairing;
typedef enum { DAMAGED_ERROR, DAMAGED_DROP } DamagePolicy;
typedef enum { EXIF_ALL, EXIF_NOT_PNG, EXIF_NONE } ExifPolicy;
typedef enum { CACHE_AUTO, CACHE_ALWAYS, CACHE_NEVER } CachePolicy;

typedef struct {
    const Tree *tree;
    ImageLabels labels;
    const char *pattern;
    StringList endings, voids;
    ImagePairing pairing;
    DamagePolicy damaged;
    ExifPolicy exif;
    CachePolicy cache;
} ImageOptions;

extern const Schema image_options_schema;

/* Whether a file in a folder is taken for a picture, by its ending. */
bool image_options_accept(const ImageOptions *options, const char *name);
