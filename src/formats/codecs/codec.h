/* The decoders behind picture.h. Each gives the pixels as the file stores them. */
#pragma once

#include "formats/picture_options.h"
#include "formats/raster.h"

typedef struct {
    Arena *arena;
    const char *name;
    Bytes bytes;
    PictureOptions options;
    bool measures; /* only the size, channels and type are wanted */
    Error *error;

    /* What the decoder sets. */
    Raster raster;
    bool alpha;         /* the last channel is alpha */
    bool premultiplied; /* and the others have been multiplied by it */
    Colour *palette;    /* from decoding_palette, if the pixels are indices */
    int orientation;    /* as Exif and TIFF number them, from 1 to 8; or 0 */
} Decoding;

typedef bool Decoder(Decoding *decoding);

Decoder bmp_decode, gif_decode, jpeg_decode, png_decode, pnm_decode, tiff_decode, webp_decode;

/* For a raster whose size is set: checks that, and allocates the pixels unless it is measured. */
bool decoding_allocate(Decoding *decoding);
/* Gives the decoding a palette to fill, all opaque and black. */
Colour *decoding_palette(Decoding *decoding);
/* Takes the orientation from a block of Exif data, with or without its "Exif" prefix. */
void decoding_read_exif(Decoding *decoding, Bytes exif);
/* Fills the error for a file of that `format` ("PNG"), and is false. */
bool decoding_refuse(const Decoding *decoding, const char *format, const char *cause);
/* Copies up to `size` bytes from the start of `left` and moves past them. Returns how many. */
size_t bytes_take(Bytes *left, void *out, size_t size);
