#include "formats/codecs/codec.h"

#include "base/text.h"

#include <libexif/exif-data.h>
#include <string.h>

bool decoding_allocate(Decoding *decoding)
{
    if (decoding->measures)
        return raster_check_size(decoding->name, decoding->raster, decoding->error);
    return raster_allocate(decoding->arena, decoding->name, &decoding->raster, decoding->error);
}

Colour *decoding_palette(Decoding *decoding)
{
    decoding->palette = ARENA_ARRAY(decoding->arena, Colour, PALETTE_SIZE);
    for (int i = 0; i < PALETTE_SIZE; i++)
        decoding->palette[i].alpha = UINT8_MAX;
    return decoding->palette;
}

void decoding_read_exif(Decoding *decoding, Bytes exif)
{
    static const char prefix[] = "Exif\0";
    Text block = {.arena = decoding->arena};
    if (exif.size < sizeof prefix || memcmp(exif.data, prefix, sizeof prefix) != 0)
        text_append(&block, prefix, sizeof prefix);
    text_append(&block, exif.data, exif.size < UINT16_MAX ? exif.size : UINT16_MAX);
    ExifData *data = exif_data_new_from_data((uint8_t *)block.bytes, (unsigned)block.length);
    if (!data)
        return;
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort))
        decoding->orientation = exif_get_short(entry->data, exif_data_get_byte_order(data));
    exif_data_unref(data);
}

bool decoding_refuse(const Decoding *decoding, const char *format, const char *cause)
{
    return error_set(decoding->error, STATUS_INPUT, "%s: the %s cannot be read (%s)",
                     decoding->name, format, cause);
}

size_t bytes_take(Bytes *left, void *out, size_t size)
{
    size = size < left->size ? size : left->size;
    memcpy(out, left->data, size);
    *left = (Bytes){left->data + size, left->size - size};
    return size;
}
