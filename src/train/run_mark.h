/* A run's config.yaml. Its first line, the mark, is a comment by which --resume finds the run. */
#pragma once

#include "base/file.h"

#define RUN_CONFIG "config.yaml"

typedef struct {
    uint64_t identity;
    int began; /* the format of the release that the run began under */
    /* Set by reading. */
    const char *folder;
    double written;
} RunMark;

bool run_mark_write(const char *folder, RunMark mark, const char *config, Error *error);
/* `began` is 0 if the folder has no marked config.yaml. */
bool run_mark_read(Arena *arena, const char *folder, RunMark *mark, Error *error);
/* Whether the text of a config.yaml is as a run wrote it. `saved` is a checkpoint's config, or
 * NULL. */
bool run_mark_is_untouched(const char *text, const char *saved);
