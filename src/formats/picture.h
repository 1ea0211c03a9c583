/* Reading PNG, JPEG, BMP, GIF, TIFF and WebP files, each recognised by its content. `name` is for
 * messages. */
#pragma once

#include "formats/raster.h"

/* {0} gives the picture as a viewer shows it: upright, with any alpha laid over white, at its own
 * depth. Of several frames or pages, the first is read. */
typedef struct {
    /* If not 0, a large JPEG may come out smaller, which is much quicker, but with no side shorter
     * than this. */
    int least_side;
    bool bytes; /* 16 bits become 8 */
    /* For a mask, whose values are labels: a palette's indices stay indices, 1, 2 and 4 bits are
     * not scaled up, and alpha is ignored. */
    bool labels;
    bool png_as_stored; /* a PNG's Exif orientation is ignored */
} PictureOptions;

/* Whether a name has the ending of one of those formats, in any case. */
bool picture_name(const char *path);

/* The size, channels and type that picture_read would give by default, with no pixels. */
bool picture_measure(const char *name, Bytes bytes, Raster *raster, Error *error);
bool picture_read(Arena *arena, const char *name, Bytes bytes, PictureOptions options,
                  Raster *raster, Error *error);
