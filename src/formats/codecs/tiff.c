/* Plain samples are read as they are, so that their depth and their bands are kept. Every other
 * kind of TIFF goes through libtiff's conversion to 8-bit RGBA. */
#include "base/memory.h"
#include "base/numbers.h"
#include "formats/codecs/codec.h"
#include "formats/late_library.h"

#include <stdio.h>
#include <string.h>
#include <tiffio.h>

/* clang-format off */
#define LIBTIFF(X) \
    X(TIFFSetErrorHandler) X(TIFFSetWarningHandler) X(TIFFClientOpen) X(TIFFClose) X(TIFFIsTiled) \
    X(TIFFGetField) X(TIFFGetFieldDefaulted) X(TIFFComputeStrip) X(TIFFReadEncodedStrip) \
    X(TIFFComputeTile) X(TIFFReadEncodedTile) X(TIFFReadRGBAImageOriented) X(TIFFSetField)
/* clang-format on */

enum { LARGEST_USUAL_TILE = 2048 * 2048 };

typedef struct {
    struct {
        LIBTIFF(LATE_POINTER)
    } lib;
    Decoding *decoding;
    uint64_t position; /* in the file */
    TIFF *tiff;
    uint32_t block_height, block_width; /* of a tile or a strip */
    uint16_t bits, samples, sample_format, photometric, planar;
} Reader;

static tmsize_t on_read(thandle_t handle, void *out, tmsize_t size)
{
    Reader *reader = handle;
    Bytes file = reader->decoding->bytes;
    if (reader->position > file.size)
        return 0;
    Bytes left = {file.data + reader->position, file.size - reader->position};
    size_t got = bytes_take(&left, out, (size_t)size);
    reader->position += got;
    return (tmsize_t)got;
}

static toff_t on_size(thandle_t handle)
{
    return ((Reader *)handle)->decoding->bytes.size;
}

static toff_t on_seek(thandle_t handle, toff_t offset, int whence)
{
    Reader *reader = handle;
    toff_t base = whence == SEEK_END ? on_size(handle) : reader->position;
    return reader->position = offset + (whence == SEEK_SET ? 0 : base);
}

static int on_close(thandle_t handle)
{
    (void)handle;
    return 0;
}

static bool refuse(const Reader *reader)
{
    return decoding_refuse(reader->decoding, "TIFF", "it is truncated, damaged or of a rare kind");
}

static uint16_t short_field(const Reader *reader, uint32_t tag)
{
    uint16_t value = 0;
    reader->lib.TIFFGetFieldDefaulted(reader->tiff, tag, &value);
    return value;
}

static uint32_t long_field(const Reader *reader, uint32_t tag)
{
    uint32_t value = 0;
    reader->lib.TIFFGetFieldDefaulted(reader->tiff, tag, &value);
    return (uint32_t)min64(value, INT32_MAX);
}

static bool read_header(Reader *reader)
{
    Decoding *decoding = reader->decoding;
    Raster *raster = &decoding->raster;
    *raster = (Raster){.height = (int)long_field(reader, TIFFTAG_IMAGELENGTH),
                       .width = (int)long_field(reader, TIFFTAG_IMAGEWIDTH)};
    reader->bits = short_field(reader, TIFFTAG_BITSPERSAMPLE);
    reader->samples = short_field(reader, TIFFTAG_SAMPLESPERPIXEL);
    reader->sample_format = short_field(reader, TIFFTAG_SAMPLEFORMAT);
    reader->photometric = short_field(reader, TIFFTAG_PHOTOMETRIC);
    reader->planar = short_field(reader, TIFFTAG_PLANARCONFIG);
    decoding->orientation = short_field(reader, TIFFTAG_ORIENTATION);
    if (reader->lib.TIFFIsTiled(reader->tiff)) {
        reader->block_height = long_field(reader, TIFFTAG_TILELENGTH);
        reader->block_width = long_field(reader, TIFFTAG_TILEWIDTH);
    } else {
        reader->block_height = min64(long_field(reader, TIFFTAG_ROWSPERSTRIP), raster->height);
        reader->block_width = (uint32_t)raster->width;
    }
    if (!raster_check_size(decoding->name, *raster, decoding->error))
        return false;
    int64_t block = (int64_t)reader->block_height * reader->block_width;
    int64_t most = max64(4 * (int64_t)raster->height * raster->width, LARGEST_USUAL_TILE);
    return (block && block <= most && reader->samples <= RASTER_MAX_CHANNELS) || refuse(reader);
}

/* Whether the samples can be used as they are, and their type. */
static bool has_plain_samples(const Reader *reader, ElementType *type)
{
    static const struct {
        uint16_t format, bits;
        ElementType type;
    } kinds[] = {
        {SAMPLEFORMAT_UINT, 8, ELEMENT_U8},     {SAMPLEFORMAT_UINT, 16, ELEMENT_U16},
        {SAMPLEFORMAT_UINT, 32, ELEMENT_U32},   {SAMPLEFORMAT_UINT, 64, ELEMENT_U64},
        {SAMPLEFORMAT_INT, 8, ELEMENT_I8},      {SAMPLEFORMAT_INT, 16, ELEMENT_I16},
        {SAMPLEFORMAT_INT, 32, ELEMENT_I32},    {SAMPLEFORMAT_INT, 64, ELEMENT_I64},
        {SAMPLEFORMAT_IEEEFP, 16, ELEMENT_F16}, {SAMPLEFORMAT_IEEEFP, 32, ELEMENT_F32},
        {SAMPLEFORMAT_IEEEFP, 64, ELEMENT_F64},
    };
    bool indexed = reader->photometric == PHOTOMETRIC_PALETTE && reader->bits == 8 &&
                   reader->samples == 1 && reader->sample_format == SAMPLEFORMAT_UINT;
    if (reader->photometric != PHOTOMETRIC_MINISBLACK && reader->photometric != PHOTOMETRIC_RGB &&
        !indexed)
        return false;
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        *type = kinds[i].type;
        if (kinds[i].format == reader->sample_format && kinds[i].bits == reader->bits)
            return true;
    }
    return false;
}

/* Extra samples are alpha only if the file says so. Otherwise they are bands, such as infrared. */
static void read_alpha(const Reader *reader)
{
    Decoding *decoding = reader->decoding;
    uint16_t count = 0;
    uint16_t *extras = NULL;
    reader->lib.TIFFGetField(reader->tiff, TIFFTAG_EXTRASAMPLES, &count, &extras);
    decoding->alpha = count == 1 && reader->samples > 1 && extras[0] != EXTRASAMPLE_UNSPECIFIED;
    decoding->premultiplied = decoding->alpha && extras[0] == EXTRASAMPLE_ASSOCALPHA;
}

static void read_palette(const Reader *reader)
{
    uint16_t *red = NULL;
    uint16_t *green = NULL;
    uint16_t *blue = NULL;
    if (reader->photometric != PHOTOMETRIC_PALETTE || reader->samples != 1 || reader->bits > 8 ||
        !reader->lib.TIFFGetField(reader->tiff, TIFFTAG_COLORMAP, &red, &green, &blue))
        return;
    /* The colours should have 16 bits, but some programs write 8. */
    int shift = 0;
    for (int i = 0; i < 1 << reader->bits; i++)
        shift = (red[i] | green[i] | blue[i]) > UINT8_MAX ? 8 : shift;
    Colour *palette = decoding_palette(reader->decoding);
    for (int i = 0; i < 1 << reader->bits; i++)
        palette[i] = (Colour){red[i] >> shift, green[i] >> shift, blue[i] >> shift, UINT8_MAX};
}

/* Reads the tile or strip at (top, left) of one plane into `block`, and copies it to its place. */
static bool read_block(const Reader *reader, Array *block, uint32_t top, uint32_t left, int plane)
{
    Raster raster = reader->decoding->raster;
    int64_t samples = block->dim[2];
    int64_t rows = min64(reader->block_height, raster.height - top);
    int64_t columns = min64(reader->block_width, raster.width - left);
    int64_t size = element_size(block->type);
    void *data = (void *)block->data;
    TIFF *tiff = reader->tiff;
    tmsize_t got =
        reader->lib.TIFFIsTiled(tiff)
            ? reader->lib.TIFFReadEncodedTile(
                  tiff, reader->lib.TIFFComputeTile(tiff, left, top, 0, plane), data,
                  array_bytes(block))
            : reader->lib.TIFFReadEncodedStrip(tiff, reader->lib.TIFFComputeStrip(tiff, top, plane),
                                               data, array_bytes(block));
    if (got < rows * reader->block_width * samples * size)
        return refuse(reader);
    /* A row is one run of values, unless the bands are in planes of their own. */
    int64_t run = samples == raster.channels ? columns * samples : 1;
    for (int64_t y = 0; y < rows; y++) {
        for (int64_t x = 0; x < columns * samples; x += run) {
            int64_t from = y * reader->block_width * samples + x;
            int64_t to = ((top + y) * raster.width + left + x) * raster.channels + plane;
            if (raster.type == block->type)
                memcpy((char *)raster.pixels + to * size, (char *)data + from * size, run * size);
            else
                array_to_floats(block, from, run, (float *)raster.pixels + to);
        }
    }
    return true;
}

static bool read_plain(const Reader *reader, ElementType type)
{
    Decoding *decoding = reader->decoding;
    Raster *raster = &decoding->raster;
    raster->channels = reader->samples;
    raster->type = type == ELEMENT_U8 || type == ELEMENT_U16 ? type : ELEMENT_F32;
    read_palette(reader);
    read_alpha(reader);
    if (!decoding_allocate(decoding))
        return false;
    if (decoding->measures)
        return true;
    int planes = reader->planar == PLANARCONFIG_SEPARATE ? reader->samples : 1;
    Array block = {.type = type,
                   .rank = 3,
                   .dim = {reader->block_height, reader->block_width, reader->samples / planes}};
    block.data =
        memory_take(decoding->arena, 1, array_bytes(&block), decoding->name, decoding->error);
    bool ok = block.data;
    for (int plane = 0; plane < planes; plane++)
        for (uint32_t top = 0; ok && top < (uint32_t)raster->height; top += reader->block_height)
            for (uint32_t left = 0; ok && left < (uint32_t)raster->width;
                 left += reader->block_width)
                ok = read_block(reader, &block, top, left, plane);
    return ok;
}

/* Makes each index its own grey, so that libtiff's conversion only unpacks the indices. */
static void set_identity_palette(const Reader *reader)
{
    uint16_t greys[PALETTE_SIZE];
    for (int i = 0; i < PALETTE_SIZE; i++)
        greys[i] = (uint16_t)(i << 8);
    reader->lib.TIFFSetField(reader->tiff, TIFFTAG_COLORMAP, greys, greys, greys);
}

static bool read_converted(const Reader *reader)
{
    Decoding *decoding = reader->decoding;
    Raster *raster = &decoding->raster;
    bool grey = reader->photometric <= PHOTOMETRIC_MINISBLACK;
    /* libtiff scales greys of a few bits up to 8, which a mask's labels must not be. */
    int shift = grey && decoding->options.labels && reader->bits < 8 ? 8 - reader->bits : 0;
    read_palette(reader);
    if (decoding->palette)
        set_identity_palette(reader);
    raster->channels = 4;
    if (!decoding_allocate(decoding))
        return false;
    int64_t count = decoding->measures ? 0 : (int64_t)raster->height * raster->width;
    raster->channels = grey || decoding->palette ? 1 : 3;
    /* Asked for the file's own orientation, libtiff leaves the rows as they are stored. */
    if (count &&
        !reader->lib.TIFFReadRGBAImageOriented(reader->tiff, raster->width, raster->height,
                                               raster->pixels, decoding->orientation, true))
        return refuse(reader);
    /* The colours have been multiplied by alpha, so white is added for what alpha leaves. */
    uint8_t *out = raster->pixels;
    for (int64_t i = 0; i < count; i++) {
        uint32_t pixel = ((const uint32_t *)raster->pixels)[i];
        for (int c = 0; c < raster->channels; c++)
            *out++ = (uint8_t)min64((pixel >> 8 * c & 255) + 255 - TIFFGetA(pixel), 255) >> shift;
    }
    return true;
}

bool tiff_decode(Decoding *decoding)
{
    static const char *const names[] = {LIBTIFF(LATE_NAME) NULL};
    Reader reader = {.decoding = decoding};
    if (!late_library_open(LIBRARY_FILE, "TIFF images", names, &reader.lib, decoding->error))
        return false;
    reader.lib.TIFFSetErrorHandler(NULL); /* or it would print */
    reader.lib.TIFFSetWarningHandler(NULL);
    reader.tiff = reader.lib.TIFFClientOpen(decoding->name, "rm", &reader, on_read, on_read,
                                            on_seek, on_close, on_size, NULL, NULL);
    if (!reader.tiff)
        return refuse(&reader);
    ElementType type = ELEMENT_U8;
    bool ok = read_header(&reader) && (has_plain_samples(&reader, &type) ? read_plain(&reader, type)
                                                                         : read_converted(&reader));
    reader.lib.TIFFClose(reader.tiff);
    return ok;
}
