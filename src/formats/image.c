#include "formats/image.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "formats/format.h"
#include "formats/image_codec.h"

#include <math.h>
#include <string.h>

bool image_name(const char *path)
{
    return path_ends_with(path, ".png") || path_ends_with(path, ".jpg") ||
           path_ends_with(path, ".jpeg");
}

bool image_decode(Arena *arena, const char *name, Bytes bytes, int least_side, Image *image,
                  Error *error)
{
    *image = (Image){0};
    Format format = format_of(bytes);
    if (format == FORMAT_PNG)
        return png_decode(arena, name, bytes, image, error);
    if (format == FORMAT_JPEG)
        return jpeg_decode(arena, name, bytes, least_side, image, error);
    return format_refuse(name, bytes, "a PNG or JPEG image", error);
}

bool image_measure(const char *name, Bytes bytes, Image *image, Error *error)
{
    return image_decode(NULL, name, bytes, 0, image, error);
}

bool image_allocate(Arena *arena, const char *name, Image *image, Error *error)
{
    if ((int64_t)image->height * image->width > IMAGE_MAX_PIXELS)
        return error_set(error, STATUS_INPUT,
                         "%s: an image of %d by %d is past the limit of 2^28 pixels", name,
                         image->width, image->height);
    if (arena)
        image->pixels = memory_take(arena, 1, image_bytes(*image), name, error);
    return !arena || image->pixels;
}

void image_flatten(Image *image)
{
    if (image->channels % 2)
        return;
    int colours = image->channels - 1;
    const uint8_t *end = image->pixels + image_bytes(*image);
    uint8_t *out = image->pixels;
    for (const uint8_t *in = image->pixels; in < end; in += image->channels) {
        int alpha = in[colours];
        for (int c = 0; c < colours; c++)
            *out++ = (uint8_t)((in[c] * alpha + 255 * (255 - alpha) + 127) / 255);
    }
    image->channels = colours;
}

/* The input positions that one output position draws on: a triangle, widened when shrinking. */
typedef struct {
    int64_t first, end;
    float centre, slope;
} Window;

static Window window_at(int position, int from_size, int to_size)
{
    double step = (double)from_size / to_size;
    double radius = fmax(step, 1);
    double centre = (position + 0.5) * step - 0.5;
    int64_t first = max64((int64_t)floor(centre - radius) + 1, 0);
    return (Window){first, min64((int64_t)ceil(centre + radius), from_size),
                    (float)(centre - (double)first), (float)(1 / radius)};
}

static float window_weight(Window window, int64_t position)
{
    return 1 - fabsf((float)(position - window.first) - window.centre) * window.slope;
}

static void convert_pixel(Image from, Window rows, Window columns, uint8_t *out, int channels)
{
    float sum[3] = {0};
    float total = 0;
    for (int64_t y = rows.first; y < rows.end; y++) {
        float row_weight = window_weight(rows, y);
        const uint8_t *in = from.pixels + (y * from.width + columns.first) * from.channels;
        for (int64_t x = columns.first; x < columns.end; x++) {
            float weight = row_weight * window_weight(columns, x);
            total += weight;
            for (int c = 0; c < from.channels; c++)
                sum[c] += weight * (float)*in++;
        }
    }
    if (from.channels > channels)
        sum[0] = 0.299F * sum[0] + 0.587F * sum[1] + 0.114F * sum[2];
    for (int c = 0; c < channels; c++)
        out[c] = (uint8_t)lrintf(fminf(sum[from.channels == 1 ? 0 : c] / total, 255));
}

void image_convert(Image from, Image to)
{
    if (from.height == to.height && from.width == to.width && from.channels == to.channels) {
        memcpy(to.pixels, from.pixels, (size_t)image_bytes(to));
        return;
    }
    uint8_t *out = to.pixels;
    for (int y = 0; y < to.height; y++) {
        Window rows = window_at(y, from.height, to.height);
        for (int x = 0; x < to.width; x++, out += to.channels)
            convert_pixel(from, rows, window_at(x, from.width, to.width), out, to.channels);
    }
}
