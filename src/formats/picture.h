/* Reading PNG, JPEG, BMP, GIF, TIFF, WebP, PGM and PPM files, each recognised by its content.
 * `name` is for messages. */
#pragma once

#include "formats/picture_options.h"
#include "formats/raster.h"

/* Whether a name has the ending of one of those formats, in any case. */
bool picture_name(const char *path);

/* The size, channels and type that picture_read would give by default, with no pixels. */
bool picture_measure(const char *name, Bytes bytes, PictureOptions options, Raster *raster,
                     Error *error);
bool picture_read(Arena *arena, const char *name, Bytes bytes, PictureOptions options,
                  Raster *raster, Error *error);
