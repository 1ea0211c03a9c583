/* Looking through folders. Hidden files, and the litter of operating systems, are never seen. */
#pragma once

#include "base/file.h"
#include "data/images/options.h"

typedef struct {
    const char *path;
    Names files, folders; /* sorted names */
} Listing;

bool listing_read(Arena *arena, const char *path, Listing *listing, Error *error);
/* Just the folders in one; none if it cannot be read. */
Names subfolders_of(Arena *arena, const char *path);
/* The path of one of its files or folders. */
const char *listing_path(Arena *arena, const Listing *listing, const char *name);
/* What path_join added to `folder` to make `path`; `path` itself if it is not below that. */
const char *path_below(const char *path, const char *folder);

typedef struct {
    Names paths;
    Names others; /* the files that are not named as images */
} ImageFiles;

/* Adds the files in a folder, and then those in the folders below it. */
bool folder_images(Arena *arena, const ImageOptions *options, const char *path, ImageFiles *images,
                   Error *error);
