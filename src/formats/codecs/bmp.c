/* stb_image is a header, of which only the BMP decoder is compiled in. */
#include "base/numbers.h"
#include "formats/codecs/codec.h"

#include <stdlib.h>
#include <string.h>

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_ASSERT(condition) ((void)0) /* which a damaged file can make false */
#include <stb/stb_image.h>

enum {
    PIXELS_OFFSET_AT = 10,
    HEADER_AT = 14,
    BITS_AT = 28,
    COLOUR_COUNT_AT = 46,
    ENTRY_BYTES = 4, /* of a palette: blue, green, red and one unused */
    MOST_PALETTE_BITS = 8,
    OS2_HEADER_BYTES = 12
};

/* Past the end of a file, stb_image reads zeros and says nothing. */
typedef struct {
    Bytes left;
    bool overran;
} Reader;

static int on_read(void *context, char *out, int size)
{
    Reader *reader = context;
    reader->overran |= !reader->left.size;
    return (int)bytes_take(&reader->left, out, (size_t)size);
}

static void on_skip(void *context, int count)
{
    Bytes *left = &((Reader *)context)->left;
    size_t size = (size_t)count < left->size ? (size_t)count : left->size;
    *left = (Bytes){left->data + size, left->size - size};
}

static int on_end(void *context)
{
    return !((Reader *)context)->left.size;
}

static const stbi_io_callbacks callbacks = {on_read, on_skip, on_end};

static uint32_t pixels_offset(Bytes file)
{
    return (uint32_t)load_unsigned(file.data + PIXELS_OFFSET_AT, 4, false);
}

static bool has_palette(Bytes file)
{
    return file.size > BITS_AT && file.data[BITS_AT] <= MOST_PALETTE_BITS;
}

static uint32_t palette_offset(Bytes file)
{
    return HEADER_AT + file.data[HEADER_AT];
}

/* The palette ends where the pixels start, unless the header counts fewer colours. */
static void read_palette(Decoding *decoding)
{
    Bytes file = decoding->bytes;
    int64_t stated = (int64_t)load_unsigned(file.data + COLOUR_COUNT_AT, 4, false);
    int64_t room = (pixels_offset(file) - palette_offset(file)) / ENTRY_BYTES;
    int64_t count = min64(min64(room, 1 << file.data[BITS_AT]), stated ? stated : PALETTE_SIZE);
    Colour *palette = decoding_palette(decoding);
    const uint8_t *entry = file.data + palette_offset(file);
    for (int64_t i = 0; i < count; i++, entry += ENTRY_BYTES)
        palette[i] = (Colour){entry[2], entry[1], entry[0], UINT8_MAX};
}

/* stb_image gives only colours, so it gets a copy of the file in which each index is its own grey.
 */
static Bytes with_identity_palette(Arena *arena, Bytes file)
{
    uint32_t start = palette_offset(file);
    uint32_t pixels = pixels_offset(file);
    uint32_t end = start + PALETTE_SIZE * ENTRY_BYTES;
    size_t size = end + file.size - pixels;
    uint8_t *copy = memcpy(arena_alloc(arena, size, 1), file.data, start);
    for (uint32_t at = start; at < end; at++)
        copy[at] = (uint8_t)((at - start) / ENTRY_BYTES);
    memcpy(copy + end, file.data + pixels, file.size - pixels);
    memcpy(copy + PIXELS_OFFSET_AT, &end, sizeof end);
    return (Bytes){copy, size};
}

static bool keep_pixels(Decoding *decoding, const uint8_t *pixels)
{
    Raster *raster = &decoding->raster;
    int64_t step = decoding->palette ? raster->channels : 1;
    raster->channels /= (int)step;
    decoding->alpha = raster->channels == 4;
    if (!decoding_allocate(decoding))
        return false;
    int64_t count = decoding->measures ? 0 : raster_bytes(*raster);
    for (int64_t i = 0; i < count; i++)
        ((uint8_t *)raster->pixels)[i] = pixels[i * step];
    return true;
}

bool bmp_decode(Decoding *decoding)
{
    Raster *raster = &decoding->raster;
    if (decoding->bytes.data[HEADER_AT] ==
        OS2_HEADER_BYTES) /* whose palette stb_image cuts short */
        return decoding_refuse(decoding, "BMP", "it has OS/2's header; convert it to PNG");
    Reader reader = {.left = decoding->bytes};
    int width = 0;
    int height = 0; /* negative if the top row comes first */
    if (!stbi_info_from_callbacks(&callbacks, &reader, &width, &height, NULL))
        return decoding_refuse(decoding, "BMP", "it is compressed or damaged");
    uint32_t offset = pixels_offset(decoding->bytes);
    if (offset < palette_offset(decoding->bytes) || offset > decoding->bytes.size)
        return decoding_refuse(decoding, "BMP", "it is truncated or damaged");
    if (llabs((int64_t)width * height) / 8 > (int64_t)decoding->bytes.size || height == INT32_MIN)
        return decoding_refuse(decoding, "BMP", "it is truncated");
    if (!raster_check_size(decoding->name, (Raster){.height = abs(height), .width = width},
                           decoding->error))
        return false;
    reader = (Reader){.left = decoding->bytes};
    if (has_palette(decoding->bytes)) {
        read_palette(decoding);
        reader.left = with_identity_palette(decoding->arena, decoding->bytes);
    }
    uint8_t *pixels = stbi_load_from_callbacks(&callbacks, &reader, &raster->width, &raster->height,
                                               &raster->channels, 0);
    bool ok =
        pixels && !reader.overran
            ? keep_pixels(decoding, pixels)
            : decoding_refuse(decoding, "BMP", pixels ? "it is truncated" : stbi_failure_reason());
    stbi_image_free(pixels);
    return ok;
}
