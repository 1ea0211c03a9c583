#include "base/numbers.h"
#include "formats/array.h"
#include "formats/image_codec.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

/* After jpeglib.h, whose settings choose its entries. */
#include <jerror.h>

enum { EXIF_MARKER = JPEG_APP0 + 1, ORIENTATION_TAG = 0x0112, UPRIGHT = 1, MAX_SCANS = 500 };

typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr handlers;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    const char *name;
    Error *error;
    int orientation;
} Decoder;

_Noreturn static void give_up(Decoder *decoder, const char *cause)
{
    error_fill(decoder->error, STATUS_INPUT,
               "%s: the JPEG cannot be read (%s); replace it or remove it", decoder->name, cause);
    longjmp(decoder->escape, 1);
}

static void on_error(j_common_ptr jpeg)
{
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    give_up(jpeg->client_data, message);
}

/* libjpeg only warns where data is missing, and paints the rest of the picture grey. */
static void on_message(j_common_ptr jpeg, int level)
{
    if (level < 0 && jpeg->err->msg_code == JWRN_JPEG_EOF)
        give_up(jpeg->client_data, "it is truncated");
    if (level < 0 && jpeg->err->msg_code == JWRN_HIT_MARKER)
        on_error(jpeg);
}

/* Each scan costs a pass over the picture, however few bytes it has. */
static void on_progress(j_common_ptr jpeg)
{
    Decoder *decoder = jpeg->client_data;
    if (decoder->jpeg.input_scan_number > MAX_SCANS)
        give_up(decoder, "it has too many scans");
}

/* From the first directory of the TIFF structure that Exif holds. */
static int exif_orientation(jpeg_saved_marker_ptr marker)
{
    enum { PREFIX = 6, TIFF_HEADER = 8, ENTRY = 12 };
    while (marker && (marker->data_length < PREFIX + TIFF_HEADER ||
                      memcmp(marker->data, "Exif\0", PREFIX) != 0))
        marker = marker->next;
    if (!marker)
        return UPRIGHT;
    const uint8_t *tiff = marker->data + PREFIX;
    uint64_t size = marker->data_length - PREFIX;
    bool big_endian = tiff[0] == 'M';
    uint64_t at = load_unsigned(tiff + 4, 4, big_endian) + 2;
    uint64_t entries = at <= size ? load_unsigned(tiff + at - 2, 2, big_endian) : 0;
    for (; entries && at + ENTRY <= size; entries--, at += ENTRY) {
        int value = (int)load_unsigned(tiff + at + 8, 2, big_endian);
        if (load_unsigned(tiff + at, 2, big_endian) == ORIENTATION_TAG && value >= 1 && value <= 8)
            return value;
    }
    return UPRIGHT;
}

/* Adobe's programs, which write nearly all CMYK files, store the inks inverted. */
static void cmyk_to_rgb(Image *image, bool inverted)
{
    int flip = inverted ? 0 : 255;
    const uint8_t *end = image->pixels + image_bytes(*image);
    uint8_t *out = image->pixels;
    for (const uint8_t *in = image->pixels; in < end; in += 4) {
        int white = in[3] ^ flip;
        for (int c = 0; c < 3; c++)
            *out++ = (uint8_t)(((in[c] ^ flip) * white + 127) / 255);
    }
    image->channels = 3;
}

static bool read_pixels(Arena *arena, Decoder *decoder, Bytes bytes, int least_side, Image *image)
{
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    if (setjmp(decoder->escape))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &decoder->progress;
    jpeg_mem_src(jpeg, bytes.data, bytes.size);
    jpeg_save_markers(jpeg, EXIF_MARKER, 0xFFFF);
    jpeg_read_header(jpeg, TRUE);
    decoder->orientation = exif_orientation(jpeg->marker_list);
    *image = (Image){.height = (int)jpeg->image_height,
                     .width = (int)jpeg->image_width,
                     .channels = jpeg->num_components == 1 ? 1 : 3};
    if (!image_allocate(NULL, decoder->name, image, decoder->error))
        return false;
    if (!arena)
        return true;
    if (jpeg->out_color_space == JCS_UNKNOWN)
        give_up(decoder, "its colour space is unknown");
    int64_t side = min64(image->height, image->width);
    while (least_side && jpeg->scale_denom < 8 && side / jpeg->scale_denom / 2 >= least_side)
        jpeg->scale_denom *= 2;
    jpeg_start_decompress(jpeg);
    *image = (Image){.height = (int)jpeg->output_height,
                     .width = (int)jpeg->output_width,
                     .channels = jpeg->output_components};
    if (!image_allocate(arena, decoder->name, image, decoder->error))
        return false;
    for (int64_t y = 0; y < image->height; y++) {
        JSAMPROW row = image->pixels + y * image->width * image->channels;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    if (jpeg->out_color_space == JCS_CMYK)
        cmyk_to_rgb(image, jpeg->saw_Adobe_marker);
    return true;
}

/* Cameras store the sensor's rows, and note how it was held. */
static bool turn_upright(Arena *arena, const Decoder *decoder, Image *image)
{
    Image stored = *image;
    bool swap = decoder->orientation > 4;
    int corner = (decoder->orientation - 1) % 4;
    if (swap) {
        image->height = stored.width;
        image->width = stored.height;
    }
    if (!arena || decoder->orientation == UPRIGHT)
        return true;
    if (!image_allocate(arena, decoder->name, image, decoder->error))
        return false;
    uint8_t *out = image->pixels;
    for (int64_t row = 0; row < image->height; row++) {
        for (int64_t column = 0; column < image->width; column++, out += image->channels) {
            int64_t x = corner == 1 || corner == 2 ? image->width - 1 - column : column;
            int64_t y = corner >= 2 ? image->height - 1 - row : row;
            int64_t from = swap ? x * stored.width + y : y * stored.width + x;
            memcpy(out, stored.pixels + from * stored.channels, (size_t)stored.channels);
        }
    }
    return true;
}

bool jpeg_decode(Arena *arena, const char *name, Bytes bytes, int least_side, Image *image,
                 Error *error)
{
    Decoder decoder = {.name = name, .error = error, .progress.progress_monitor = on_progress};
    decoder.jpeg.err = jpeg_std_error(&decoder.handlers);
    decoder.jpeg.client_data = &decoder;
    decoder.handlers.error_exit = on_error;
    decoder.handlers.emit_message = on_message;
    bool ok = read_pixels(arena, &decoder, bytes, least_side, image);
    jpeg_destroy_decompress(&decoder.jpeg);
    return ok && turn_upright(arena, &decoder, image);
}
