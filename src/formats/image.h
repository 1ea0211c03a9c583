/* Pictures: reading PNG and JPEG, converting, and writing PNG. `name` is for messages. */
#pragma once

#include "base/file.h"

#define IMAGE_MAX_PIXELS ((int64_t)1 << 28)

/* Rows of bytes, channels last: grey, grey and alpha, RGB, or RGB and alpha. */
typedef struct {
    int height, width, channels;
    uint8_t *pixels;
} Image;

static inline int64_t image_bytes(Image image)
{
    return (int64_t)image.height * image.width * image.channels;
}

/* Whether a name ends in .png, .jpg or .jpeg, in any case. */
bool image_name(const char *path);

/* The size and channels that image_decode would give, with no pixels. */
bool image_measure(const char *name, Bytes bytes, Image *image, Error *error);
/* Gives grey or RGB, upright, with any alpha laid over white. If `least_side` is not 0, a large
 * JPEG may come out smaller, which is much quicker, but with no side shorter than that. */
bool image_decode(Arena *arena, const char *name, Bytes bytes, int least_side, Image *image,
                  Error *error);

/* Checks the limit on pixels, and allocates them for an image whose size is set. */
bool image_allocate(Arena *arena, const char *name, Image *image, Error *error);
/* Lays any alpha over white, in place. */
void image_flatten(Image *image);
/* Fills `to` from `from`, which are each grey or RGB. It stretches with an antialiased bilinear
 * filter, and weighs colours into grey as ITU-R BT.601 does: both as Pillow and torchvision do. */
void image_convert(Image from, Image to);

bool png_encode(Arena *arena, Image image, Bytes *bytes, Error *error);
/* Atomically. */
bool png_save(const char *path, Image image, Error *error);
