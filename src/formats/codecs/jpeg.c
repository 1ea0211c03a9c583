#include "base/numbers.h"
#include "formats/codecs/codec.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

/* After jpeglib.h, whose settings choose its entries. */
#include <jerror.h>

enum { EXIF_MARKER = JPEG_APP0 + 1, MAX_SCANS = 500 };

typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr handlers;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    Decoding *decoding;
} Reader;

_Noreturn static void give_up(Reader *reader, const char *cause)
{
    decoding_refuse(reader->decoding, "JPEG", cause);
    longjmp(reader->escape, 1);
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
    Reader *reader = jpeg->client_data;
    if (reader->jpeg.input_scan_number > MAX_SCANS)
        give_up(reader, "it has too many scans");
}

static void read_exif(Decoding *decoding, jpeg_saved_marker_ptr marker)
{
    while (marker && (marker->data_length < sizeof "Exif" ||
                      memcmp(marker->data, "Exif", sizeof "Exif") != 0))
        marker = marker->next;
    if (marker)
        decoding_read_exif(decoding, (Bytes){marker->data, marker->data_length});
}

/* Adobe's programs, which write nearly all CMYK files, store the inks inverted. */
static void cmyk_to_rgb(Raster *image, bool inverted)
{
    int flip = inverted ? 0 : 255;
    const uint8_t *end = (uint8_t *)image->pixels + raster_bytes(*image);
    uint8_t *out = image->pixels;
    for (const uint8_t *in = image->pixels; in < end; in += 4) {
        int white = in[3] ^ flip;
        for (int c = 0; c < 3; c++)
            *out++ = (uint8_t)(((in[c] ^ flip) * white + 127) / 255);
    }
    image->channels = 3;
}

static bool read_pixels(Reader *reader)
{
    struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    Decoding *decoding = reader->decoding;
    Raster *raster = &decoding->raster;
    if (setjmp(reader->escape))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &reader->progress;
    jpeg_mem_src(jpeg, decoding->bytes.data, decoding->bytes.size);
    jpeg_save_markers(jpeg, EXIF_MARKER, 0xFFFF);
    jpeg_read_header(jpeg, TRUE);
    read_exif(decoding, jpeg->marker_list);
    *raster = (Raster){.height = (int)jpeg->image_height,
                       .width = (int)jpeg->image_width,
                       .channels = jpeg->num_components == 1 ? 1 : 3};
    if (!raster_check_size(decoding->name, *raster, decoding->error))
        return false;
    if (decoding->measures)
        return true;
    if (jpeg->out_color_space == JCS_UNKNOWN)
        give_up(reader, "its colour space is unknown");
    int64_t side = min64(raster->height, raster->width);
    int least_side = decoding->options.least_side;
    while (least_side && jpeg->scale_denom < 8 && side / jpeg->scale_denom / 2 >= least_side)
        jpeg->scale_denom *= 2;
    jpeg_start_decompress(jpeg);
    *raster = (Raster){.height = (int)jpeg->output_height,
                       .width = (int)jpeg->output_width,
                       .channels = jpeg->output_components};
    if (!decoding_allocate(decoding))
        return false;
    for (int64_t y = 0; y < raster->height; y++) {
        JSAMPROW row = (JSAMPROW)raster->pixels + y * raster->width * raster->channels;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    if (jpeg->out_color_space == JCS_CMYK)
        cmyk_to_rgb(raster, jpeg->saw_Adobe_marker);
    return true;
}

bool jpeg_decode(Decoding *decoding)
{
    Reader reader = {.decoding = decoding, .progress.progress_monitor = on_progress};
    reader.jpeg.err = jpeg_std_error(&reader.handlers);
    reader.jpeg.client_data = &reader;
    reader.handlers.error_exit = on_error;
    reader.handlers.emit_message = on_message;
    bool ok = read_pixels(&reader);
    jpeg_destroy_decompress(&reader.jpeg);
    return ok;
}
