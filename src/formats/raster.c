#include "formats/raster.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <math.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

bool raster_check_size(const char *name, Raster raster, Error *error)
{
    if (raster.height < 1 || raster.width < 1)
        return error_set(error, STATUS_INPUT, "%s: the image has no pixels", name);
    return (int64_t)raster.height * raster.width <= RASTER_MAX_PIXELS ||
           error_set(error, STATUS_INPUT,
                     "%s: an image of %d by %d is past the limit of 2^28 pixels", name,
                     raster.width, raster.height);
}

bool raster_allocate(Arena *arena, const char *name, Raster *raster, Error *error)
{
    if (!raster_check_size(name, *raster, error))
        return false;
    raster->pixels = memory_take(arena, 1, raster_bytes(*raster), name, error);
    return raster->pixels;
}

void raster_narrow(Raster *raster)
{
    if (raster->type != ELEMENT_U16)
        return;
    const uint16_t *in = raster->pixels;
    uint8_t *out = raster->pixels;
    for (int64_t i = 0; i < raster_values(*raster); i++)
        out[i] = (uint8_t)((in[i] + 128) / 257);
    raster->type = ELEMENT_U8;
}

static uint32_t over_white(uint32_t value, uint32_t alpha, uint32_t white, bool premultiplied)
{
    if (premultiplied)
        return value < alpha ? value + white - alpha : white;
    return (value * alpha + white * (white - alpha) + white / 2) / white;
}

void raster_flatten(Raster *raster, bool premultiplied)
{
    uint8_t *bytes = raster->pixels;
    uint16_t *words = raster->pixels;
    int colours = raster->channels - 1;
    for (int64_t at = 0; at < raster_values(*raster); at += raster->channels) {
        for (int64_t i = at; i < at + colours; i++) {
            if (raster->type == ELEMENT_U8)
                bytes[i] =
                    (uint8_t)over_white(bytes[i], bytes[at + colours], UINT8_MAX, premultiplied);
            else if (raster->type == ELEMENT_U16)
                words[i] =
                    (uint16_t)over_white(words[i], words[at + colours], UINT16_MAX, premultiplied);
        }
    }
    raster_drop_alpha(raster);
}

void raster_drop_alpha(Raster *raster)
{
    size_t size = (size_t)element_size(raster->type);
    size_t kept = (size_t)(raster->channels - 1) * size;
    const uint8_t *end = (uint8_t *)raster->pixels + raster_bytes(*raster);
    uint8_t *out = raster->pixels;
    for (const uint8_t *in = out; in < end; in += size)
        for (size_t i = 0; i < kept; i++)
            *out++ = *in++;
    raster->channels--;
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

ALWAYS_INLINE float value_at(Raster raster, int64_t index)
{
    if (raster.type == ELEMENT_U8)
        return ((const uint8_t *)raster.pixels)[index];
    if (raster.type == ELEMENT_U16)
        return ((const uint16_t *)raster.pixels)[index];
    return ((const float *)raster.pixels)[index];
}

/* Sums a window's values for each channel, and returns the sum of their weights. */
ALWAYS_INLINE float sum_window(Raster from, Window rows, Window columns, float *sum)
{
    float total = 0;
    for (int c = 0; c < from.channels; c++)
        sum[c] = 0;
    for (int64_t y = rows.first; y < rows.end; y++) {
        float row_weight = window_weight(rows, y);
        int64_t at = (y * from.width + columns.first) * from.channels;
        for (int64_t x = columns.first; x < columns.end; x++) {
            float weight = row_weight * window_weight(columns, x);
            total += weight;
            for (int c = 0; c < from.channels; c++)
                sum[c] += weight * value_at(from, at++);
        }
    }
    return total;
}

ALWAYS_INLINE void resample(Raster from, Raster to)
{
    int64_t at = 0;
    float sum[RASTER_MAX_CHANNELS] = {0};
    for (int y = 0; y < to.height; y++) {
        Window rows = window_at(y, from.height, to.height);
        for (int x = 0; x < to.width; x++) {
            float total = sum_window(from, rows, window_at(x, from.width, to.width), sum);
            if (from.channels > to.channels)
                sum[0] = 0.299F * sum[0] + 0.587F * sum[1] + 0.114F * sum[2];
            for (int c = 0; c < to.channels; c++, at++) {
                float value = sum[from.channels == 1 ? 0 : c] / total;
                if (to.type == ELEMENT_U8)
                    ((uint8_t *)to.pixels)[at] = (uint8_t)lrintf(value < 255 ? value : 255);
                else
                    ((float *)to.pixels)[at] = value;
            }
        }
    }
}

void raster_convert(Raster from, Raster to)
{
    bool alike = from.height == to.height && from.width == to.width && from.channels == to.channels;
    if (alike && from.type == to.type) {
        memcpy(to.pixels, from.pixels, (size_t)raster_bytes(to));
    } else if (alike) {
        for (int64_t i = 0; i < raster_values(to); i++)
            ((float *)to.pixels)[i] = value_at(from, i);
    } else if (from.type == ELEMENT_U8 && from.channels == 3) {
        /* Photographs get a copy of the loops that is compiled for just their kind of pixel. */
        resample((Raster){from.height, from.width, 3, ELEMENT_U8, from.pixels, NULL}, to);
    } else {
        resample(from, to);
    }
}
