/* The pixels of a picture that was read from a file, and their conversion to another size. */
#pragma once

#include "formats/array.h"

enum { RASTER_MAX_PIXELS = 1 << 28, RASTER_MAX_CHANNELS = 256, PALETTE_SIZE = 256 };

typedef struct {
    uint8_t red, green, blue, alpha;
} Colour;

/* Rows of pixels, channels last: grey, RGB, or a TIFF's bands. */
typedef struct {
    int height, width, channels;
    ElementType type; /* uint8, uint16 or float32, in the machine's byte order */
    void *pixels;
    const Colour *palette; /* if the pixels are its indices, PALETTE_SIZE colours; else NULL */
} Raster;

static inline int64_t raster_values(Raster raster)
{
    return (int64_t)raster.height * raster.width * raster.channels;
}

static inline int64_t raster_bytes(Raster raster)
{
    return raster_values(raster) * element_size(raster.type);
}

/* Checks the limit on pixels, for a raster whose size is set. `name` is for messages. */
bool raster_check_size(const char *name, Raster raster, Error *error);
/* The same, and then allocates them. */
bool raster_allocate(Arena *arena, const char *name, Raster *raster, Error *error);

/* These work in place, and leave alone what they do not apply to. The first rounds 16 bits to 8.
 * The others remove the last channel, which is alpha: by laying the picture over white, or not. */
void raster_narrow(Raster *raster);
void raster_flatten(Raster *raster, bool premultiplied);
void raster_drop_alpha(Raster *raster);

/* Fills `to`, which has the channels of `from` unless one is grey and the other RGB. It stretches
 * with an antialiased bilinear filter, and weighs colours into grey as ITU-R BT.601 does: both as
 * Pillow and torchvision do. `to` holds floats, or else both hold bytes. */
void raster_convert(Raster from, Raster to);
