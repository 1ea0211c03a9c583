#include "formats/codecs/codec.h"

#include <png.h>

static void on_error(png_structp png, png_const_charp message)
{
    decoding_refuse(png_get_error_ptr(png), "PNG", message);
    png_longjmp(png, 1);
}

/* Warnings are of colour profiles and comments, which are not used. */
static void on_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

static void on_read(png_structp png, png_bytep out, size_t size)
{
    if (bytes_take(png_get_io_ptr(png), out, size) < size)
        png_error(png, "it is truncated");
}

static void read_palette(Decoding *decoding, png_structp png, png_infop info)
{
    Colour *palette = decoding_palette(decoding);
    png_colorp colours = NULL;
    int count = 0;
    png_get_PLTE(png, info, &colours, &count);
    for (int i = 0; i < count; i++)
        palette[i] = (Colour){colours[i].red, colours[i].green, colours[i].blue, UINT8_MAX};
    png_bytep alphas = NULL;
    count = 0;
    png_get_tRNS(png, info, &alphas, &count, NULL);
    for (int i = 0; alphas && i < count; i++)
        palette[i].alpha = alphas[i];
}

/* Not libpng's simplified reader, which would change the values of a 16-bit file by a gamma. */
static bool read_pixels(Decoding *decoding, png_structp png, png_infop info)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
    png_read_info(png, info);
    Raster *raster = &decoding->raster;
    *raster = (Raster){.height = (int)png_get_image_height(png, info),
                       .width = (int)png_get_image_width(png, info),
                       .type = png_get_bit_depth(png, info) == 16 ? ELEMENT_U16 : ELEMENT_U8};
    if (!raster_check_size(decoding->name, *raster, decoding->error))
        return false;
    png_uint_32 exif_size = 0;
    png_bytep exif = NULL;
    if (!decoding->options.png_as_stored && png_get_eXIf_1(png, info, &exif_size, &exif))
        decoding_read_exif(decoding, (Bytes){exif, exif_size});
    if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE)
        read_palette(decoding, png, info);
    if (decoding->palette || decoding->options.labels)
        png_set_packing(png);
    else
        png_set_expand(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    raster->channels = png_get_channels(png, info);
    decoding->alpha = raster->channels % 2 == 0;
    if (!decoding_allocate(decoding))
        return false;
    int64_t row_bytes = raster_bytes(*raster) / raster->height;
    for (int pass = 0; pass < passes && !decoding->measures; pass++)
        for (int64_t y = 0; y < raster->height; y++)
            png_read_row(png, (png_bytep)raster->pixels + y * row_bytes, NULL);
    return true;
}

bool png_decode(Decoding *decoding)
{
    Bytes left = decoding->bytes;
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, decoding, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, &left, on_read);
    bool ok = info ? read_pixels(decoding, png, info)
                   : error_set(decoding->error, STATUS_SYSTEM, "libpng cannot start");
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}
