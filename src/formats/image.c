#include "formats/image.h"

#include "base/memory.h"
#include "formats/raster.h"

#include <png.h>

static Raster raster_of(Image image)
{
    return (Raster){image.height, image.width, image.channels, .pixels = image.pixels};
}

bool image_allocate(Arena *arena, const char *name, Image *image, Error *error)
{
    Raster raster = raster_of(*image);
    bool ok = raster_allocate(arena, name, &raster, error);
    image->pixels = raster.pixels;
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

void image_convert(Image from, Image to)
{
    raster_convert(raster_of(from), raster_of(to));
}
