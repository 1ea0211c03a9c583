#include "formats/picture.h"

#include "base/numbers.h"
#include "formats/codecs/codec.h"
#include "formats/format.h"

#include <string.h>

enum { UPRIGHT = 1, FIRST_SIDEWAYS = 5, LAST_ORIENTATION = 8 };

bool picture_name(const char *path)
{
    static const char *const endings[] = {".png", ".jpg",  ".jpeg", ".jfif", ".bmp", ".gif",
                                          ".tif", ".tiff", ".webp", ".pgm",  ".ppm"};
    for (int i = 0; i < COUNT_OF(endings); i++)
        if (path_ends_with(path, endings[i]))
            return true;
    return false;
}

static bool run_decoder(Decoding *decoding)
{
    static Decoder *const decoders[] = {
        [FORMAT_PNG] = png_decode, [FORMAT_JPEG] = jpeg_decode, [FORMAT_BMP] = bmp_decode,
        [FORMAT_GIF] = gif_decode, [FORMAT_TIFF] = tiff_decode, [FORMAT_WEBP] = webp_decode,
        [FORMAT_PNM] = pnm_decode,
    };
    Format format = format_of(decoding->bytes);
    if (!format_is_picture(format))
        return format_refuse(decoding->name, decoding->bytes, "an image", decoding->error);
    return decoders[format](decoding);
}

/* Replaces indices with their colours, or with greys if the palette has nothing else. */
static bool apply_palette(Decoding *decoding)
{
    const Colour *palette = decoding->palette;
    const uint8_t *indices = decoding->raster.pixels;
    bool grey = true;
    for (const Colour *colour = palette; colour < palette + PALETTE_SIZE; colour++) {
        grey &= colour->red == colour->green && colour->green == colour->blue;
        decoding->alpha |= colour->alpha != UINT8_MAX;
    }
    int channels = decoding->raster.channels = (grey ? 1 : 3) + decoding->alpha;
    if (!decoding_allocate(decoding))
        return false;
    uint8_t *out = decoding->raster.pixels;
    int64_t count = decoding->measures ? 0 : raster_values(decoding->raster) / channels;
    for (int64_t i = 0; i < count; i++) {
        Colour colour = palette[indices[i]];
        *out++ = colour.red;
        if (!grey) {
            *out++ = colour.green;
            *out++ = colour.blue;
        }
        if (decoding->alpha)
            *out++ = colour.alpha;
    }
    return true;
}

/* Cameras store the sensor's rows, and note how it was held. */
static bool turn_upright(Decoding *decoding)
{
    if (decoding->orientation <= UPRIGHT || decoding->orientation > LAST_ORIENTATION)
        return true;
    Raster stored = decoding->raster;
    Raster *turned = &decoding->raster;
    bool swap = decoding->orientation >= FIRST_SIDEWAYS;
    int corner = (decoding->orientation - 1) % 4;
    turned->height = swap ? stored.width : stored.height;
    turned->width = swap ? stored.height : stored.width;
    if (decoding->measures || !decoding_allocate(decoding))
        return decoding->measures;
    int size = stored.channels * element_size(stored.type);
    uint8_t *out = turned->pixels;
    for (int64_t row = 0; row < turned->height; row++) {
        for (int64_t column = 0; column < turned->width; column++, out += size) {
            int64_t x = corner == 1 || corner == 2 ? turned->width - 1 - column : column;
            int64_t y = corner >= 2 ? turned->height - 1 - row : row;
            int64_t from = swap ? x * stored.width + y : y * stored.width + x;
            memcpy(out, (uint8_t *)stored.pixels + from * size, (size_t)size);
        }
    }
    return true;
}

static bool decode(Decoding *decoding)
{
    Raster *raster = &decoding->raster;
    if (!run_decoder(decoding))
        return false;
    if (decoding->options.labels)
        raster->palette = decoding->palette;
    else if (decoding->palette && !apply_palette(decoding))
        return false;
    if (decoding->options.bytes)
        raster_narrow(raster);
    if (decoding->alpha && decoding->measures)
        raster->channels--;
    else if (decoding->alpha && decoding->options.labels)
        raster_drop_alpha(raster);
    else if (decoding->alpha)
        raster_flatten(raster, decoding->premultiplied);
    return decoding->options.as_stored || turn_upright(decoding);
}

bool picture_measure(const char *name, Bytes bytes, PictureOptions options, Raster *raster,
                     Error *error)
{
    Arena arena = {0};
    Decoding decoding = {&arena, name, bytes, options, .measures = true, .error = error};
    bool ok = decode(&decoding);
    arena_free(&arena);
    *raster = decoding.raster;
    raster->pixels = NULL;
    return ok;
}

bool picture_read(Arena *arena, const char *name, Bytes bytes, PictureOptions options,
                  Raster *raster, Error *error)
{
    Decoding decoding = {arena, name, bytes, options, .error = error};
    bool ok = decode(&decoding);
    *raster = decoding.raster;
    return ok;
}
