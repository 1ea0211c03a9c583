/* Fields of pictures: surveying their files, decoding them, and converting arrays. */
#pragma once

#include "data/source.h"

typedef struct {
    int height, width;
} Extent;

/* The commonest of some sizes that are `stride` bytes apart, and how many have it. */
Extent extent_commonest(Arena *arena, const void *extents, int64_t stride, int64_t count,
                        int64_t *votes);
/* Shrunk to the request's `largest_side`, if it is larger. */
Extent extent_limit(const DataContext *cx, Extent extent);

typedef struct {
    Extent extent;
    int channels;
    ElementType type;
} PictureHeader;

/* One for each of a source's files; NULL after an error. */
const PictureHeader *pictures_measure(const DataContext *cx, const Source *source);
/* Sets `load->files` from the headers of its first source of image files, if it has one. */
bool pictures_survey(const DataContext *cx, FieldLoad *load);
/* Makes a source of image files an array of that size and channels, of bytes or of floats. */
bool pictures_decode(const DataContext *cx, const FieldLoad *load, Source *source, Raster size);
/* The same for an array of byte images with up to 4 channels. */
bool pictures_convert(const DataContext *cx, const FieldLoad *load, Source *source, Raster size);
/* How a field's pictures are brought to its shape. A mask, or any other picture of x's proportions,
 * is cut out as x is unless it says otherwise. */
Framing pictures_framing(const DataContext *cx, const FieldLoad *load);
