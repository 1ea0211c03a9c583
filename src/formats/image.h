/* Pictures that the program draws, and writing them as PNG. picture.h reads them. */
#pragma once

#include "base/file.h"

/* Rows of bytes, channels last: grey, grey and alpha, RGB, or RGB and alpha. */
typedef struct {
    int height, width, channels;
    uint8_t *pixels;
} Image;

static inline int64_t image_bytes(Image image)
{
    return (int64_t)image.height * image.width * image.channels;
}

/* raster_allocate and raster_convert for such pictures. */
bool image_allocate(Arena *arena, const char *name, Image *image, Error *error);
void image_convert(Image from, Image to);

bool png_encode(Arena *arena, Image image, Bytes *bytes, Error *error);
/* Atomically. */
bool png_save(const char *path, Image image, Error *error);
