/* A pass over a source's image files, on all cores, with progress and through the cache. */
#pragma once

#include "data/source.h"
#include "formats/picture.h"

/* Works out one file's row, which starts as zeros, on any thread. `arena` lasts for the call. */
typedef bool FileWork(const void *settings, Arena *arena, const char *path, void *row,
                      Error *error);

typedef struct {
    const char *purpose; /* all that decides the rows, other than the files, as text */
    FileWork *work;
    const void *settings;
    int64_t row_bytes;
    bool decodes; /* it reads whole pictures, which takes long enough to show progress */
} Pass;

/* Returns a row for each file, which lives as long as `arena` and may be mapped for reading only.
 * NULL after an error. If `work` failed, the journal's `met_damage` is set too. */
const void *pass_run(const DataContext *cx, const Source *source, const Pass *pass, Arena *arena);

/* picture_read for a file. */
bool picture_load(Arena *arena, const char *path, PictureOptions options, Raster *raster,
                  Error *error);
