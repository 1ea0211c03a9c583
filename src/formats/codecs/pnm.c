/* Netpbm's binary PGM and PPM: "P5" or "P6", the width, height and white as text, and the pixels.
 */
#include "formats/codecs/codec.h"

#include <ctype.h>

/* The next number of the header, after any spaces and comments; 0 if there is none. */
static int take_number(Bytes *left)
{
    uint8_t byte = ' ';
    for (bool in_comment = false; in_comment || isspace(byte);) {
        if (!bytes_take(left, &byte, 1))
            return 0;
        in_comment = byte == '#' || (in_comment && byte != '\n');
    }
    int number = 0;
    while (isdigit(byte) && number < RASTER_MAX_PIXELS / 10) {
        number = 10 * number + byte - '0';
        if (!bytes_take(left, &byte, 1))
            return 0;
    }
    return isspace(byte) ? number : 0;
}

bool pnm_decode(Decoding *decoding)
{
    Raster *raster = &decoding->raster;
    Bytes left = {decoding->bytes.data + 2, decoding->bytes.size - 2};
    raster->width = take_number(&left);
    raster->height = take_number(&left);
    int white = take_number(&left);
    if (!white || white > UINT16_MAX)
        return decoding_refuse(decoding, "PNM", "its header is damaged");
    raster->channels = decoding->bytes.data[1] == '6' ? 3 : 1;
    raster->type = white > UINT8_MAX ? ELEMENT_U16 : ELEMENT_U8;
    if (!decoding->measures && raster_bytes(*raster) > (int64_t)left.size)
        return decoding_refuse(decoding, "PNM", "it is truncated");
    if (!decoding_allocate(decoding))
        return false;
    int size = element_size(raster->type);
    uint64_t full = size == 1 ? UINT8_MAX : UINT16_MAX;
    for (int64_t i = 0; !decoding->measures && i < raster_values(*raster); i++) {
        uint64_t value = load_unsigned(left.data + i * size, size, true);
        if (!decoding->options.labels)
            value = value < (uint64_t)white ? (value * full + (uint64_t)white / 2) / (uint64_t)white
                                            : full;
        if (size == 1)
            ((uint8_t *)raster->pixels)[i] = (uint8_t)value;
        else
            ((uint16_t *)raster->pixels)[i] = (uint16_t)value;
    }
    return true;
}
