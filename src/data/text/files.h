/* Finding the files of a text. */
#pragma once

#include "data/context.h"

typedef struct {
    const char *path; /* the file or folder that was named; NULL if there is no such split */
    Names files;      /* in the order in which they are joined */
} TextFiles;

/* A file, or all that is in and below a folder. */
bool text_files_list(const DataContext *cx, const char *path, TextFiles *files);
/* Fills one for each split that is needed. `root` is data.path or its fallback, and may be NULL. */
bool text_files_find(const DataContext *cx, const char *root, TextFiles *splits);
