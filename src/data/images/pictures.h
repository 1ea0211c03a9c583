/* Sources of images: decoding files in parallel, and converting arrays. */
#pragma once

#include "data/source.h"
#include "formats/image.h"

/* The commonest size among a field's files, in colour if any of them is. */
bool pictures_measure(const DataContext *cx, const FieldLoad *load, Image *size);
/* Makes a source of image files, or an array of byte images with up to 4 channels, an array of
 * bytes of that size. */
bool pictures_convert(const DataContext *cx, Source *source, Image size);
