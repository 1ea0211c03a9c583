#include "base/memory.h"
#include "formats/image_codec.h"

#include <png.h>
#include <string.h>

typedef struct {
    const char *name;
    Bytes left;
    Error *error;
} Reader;

static void on_error(png_structp png, png_const_charp message)
{
    const Reader *reader = png_get_error_ptr(png);
    error_fill(reader->error, STATUS_INPUT, "%s: the PNG is damaged (%s); replace it or remove it",
               reader->name, message);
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
    Reader *reader = png_get_io_ptr(png);
    if (size > reader->left.size)
        png_error(png, "it is truncated");
    memcpy(out, reader->left.data, size);
    reader->left = (Bytes){reader->left.data + size, reader->left.size - size};
}

/* Not libpng's simplified reader, which would change the values of a 16-bit file by a gamma. */
static bool read_pixels(Arena *arena, png_structp png, png_infop info, Reader *reader, Image *image)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_read_fn(png, reader, on_read);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(png, info);
    *image = (Image){.height = (int)png_get_image_height(png, info),
                     .width = (int)png_get_image_width(png, info),
                     .channels = png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR ? 3 : 1};
    if (!image_allocate(NULL, reader->name, image, reader->error))
        return false;
    if (!arena)
        return true;
    png_set_expand(png);
    png_set_scale_16(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    image->channels = png_get_channels(png, info);
    if (!image_allocate(arena, reader->name, image, reader->error))
        return false;
    for (int pass = 0; pass < passes; pass++)
        for (int64_t y = 0; y < image->height; y++)
            png_read_row(png, image->pixels + y * image->width * image->channels, NULL);
    image_flatten(image);
    return true;
}

bool png_decode(Arena *arena, const char *name, Bytes bytes, Image *image, Error *error)
{
    Reader reader = {name, bytes, error};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &reader, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    bool ok = info ? read_pixels(arena, png, info, &reader, image)
                   : error_set(error, STATUS_SYSTEM, "%s: libpng cannot start", name);
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}

bool png_encode(Arena *arena, Image image, Bytes *bytes, Error *error)
{
    static const png_uint_32 formats[] = {PNG_FORMAT_GRAY, PNG_FORMAT_GA, PNG_FORMAT_RGB,
                                          PNG_FORMAT_RGBA};
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)image.width,
                     .height = (png_uint_32)image.height,
                     .format = formats[image.channels - 1]};
    /* More than incompressible rows take, with their filter bytes and the chunks round them. */
    int64_t most = (image_bytes(image) + image.height) * 5 / 4 + 1024;
    png_alloc_size_t size = (png_alloc_size_t)most;
    uint8_t *data = memory_take(arena, 1, most, "a PNG", error);
    if (!data)
        return false;
    if (!png_image_write_to_memory(&png, data, &size, false, image.pixels, 0, NULL))
        return error_set(error, STATUS_SYSTEM, "cannot make a PNG: %s", png.message);
    *bytes = (Bytes){data, size};
    return true;
}

bool png_save(const char *path, Image image, Error *error)
{
    Arena arena = {0};
    Bytes bytes;
    bool ok =
        png_encode(&arena, image, &bytes, error) && file_write(path, bytes.data, bytes.size, error);
    arena_free(&arena);
    return ok;
}
