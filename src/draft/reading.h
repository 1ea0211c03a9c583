/* Loading the data as a config would, with settings that a draft is trying out. */
#pragma once

#include "draft/recipe.h"
#include "draft/request.h"

typedef struct {
    Arena *arena;
    const DraftRequest *request;
    Settings settings; /* that every load has, such as the target */

    /* Of the last load. */
    Config config;
    DataSpec spec;
    Dataset dataset;
} Reading;

/* A config of the data's path, then the settings, and then the user's own overrides, which so
 * prevail. */
bool reading_configure(const Reading *reading, Settings settings, Config *config, Error *error);
/* `more` are settings for this load alone. */
bool reading_load(Reading *reading, Settings more, Error *error);
/* Whether the user has set a key under `data` that starts so. */
bool reading_is_given(const Reading *reading, const char *start);
