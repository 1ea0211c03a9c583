#include "formats/framing.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <math.h>

Placement framing_place(Framing framing, Raster from, Raster to)
{
    int64_t sizes[] = {from.height, from.width};
    int64_t frame[] = {to.height, to.width};
    if (!framing.shorter_side)
        return (Placement){.resized = {frame[0], frame[1]}};
    int64_t shorter = min64(sizes[0], sizes[1]);
    int64_t side = framing.shorter_side;
    for (int axis = 0; axis < 2; axis++)
        side = max64(side, ceil_div(frame[axis] * shorter, sizes[axis]));
    Placement placement;
    for (int axis = 0; axis < 2; axis++) {
        placement.resized[axis] = side * sizes[axis] / shorter;
        /* A half goes to the even side, as in Python. */
        placement.start[axis] = llrint((double)(placement.resized[axis] - frame[axis]) / 2);
    }
    return placement;
}

/* Pillow's filters. Its cubic has a = -0.5. */
static double filter_weight(bool is_bicubic, double distance)
{
    double x = fabs(distance);
    if (!is_bicubic)
        return fmax(1 - x, 0);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/* The pixels along one axis that a pixel of the result is the weighted sum of. */
typedef struct {
    int64_t first, count;
    double *weights;
} Taps;

/* Pillow's weights are in fixed point. With the same ones, a sum near a half rounds as it does. */
static const double weight_steps = 0x1p22;

static Taps *taps_along(Arena *arena, bool is_bicubic, int64_t from_size, int64_t resized,
                        int64_t start, int64_t to_size)
{
    double step = (double)from_size / (double)resized;
    double stretch = fmax(step, 1);
    double radius = stretch * (is_bicubic ? 2 : 1);
    Taps *all = ARENA_ARRAY(arena, Taps, to_size);
    for (Taps *taps = all; taps < all + to_size; taps++) {
        double centre = ((double)(start + (taps - all)) + 0.5) * step;
        taps->first = max64((int64_t)(centre - radius + 0.5), 0);
        taps->count = min64((int64_t)(centre + radius + 0.5), from_size) - taps->first;
        taps->weights = ARENA_ARRAY(arena, double, taps->count);
        double total = 0;
        for (int64_t i = 0; i < taps->count; i++) {
            double distance = ((double)(taps->first + i) + 0.5 - centre) / stretch;
            taps->weights[i] = filter_weight(is_bicubic, distance);
            total += taps->weights[i];
        }
        for (int64_t i = 0; i < taps->count; i++)
            taps->weights[i] = round(taps->weights[i] / total * weight_steps) / weight_steps;
    }
    return all;
}

/* Pillow rounds bytes after each of the two passes. */
static float settle(ElementType type, double value)
{
    if (type != ELEMENT_U8)
        return (float)value;
    return value < 0 ? 0 : value > UINT8_MAX ? UINT8_MAX : (float)(int)(value + 0.5);
}

static void resize_row(Raster from, int64_t row, const Taps *columns, int width, float *line,
                       float *out)
{
    int64_t size = (int64_t)from.width * from.channels;
    if (from.type == ELEMENT_U8)
        for (int64_t i = 0; i < size; i++)
            line[i] = ((const uint8_t *)from.pixels)[row * size + i];
    else
        array_to_floats(&(Array){from.type, .data = from.pixels}, row * size, size, line);
    for (const Taps *taps = columns; taps < columns + width; taps++) {
        for (int c = 0; c < from.channels; c++) {
            const float *in = line + taps->first * from.channels + c;
            double sum = 0;
            for (int64_t i = 0; i < taps->count; i++)
                sum += taps->weights[i] * in[i * from.channels];
            *out++ = settle(from.type, sum);
        }
    }
}

/* `rows` starts at the picture's row `top`. `sums` has room for one row. */
static void blend_rows(const float *rows, int64_t top, const Taps *taps, double *sums, Raster to,
                       int64_t row)
{
    int64_t size = (int64_t)to.width * to.channels;
    for (int64_t x = 0; x < size; x++)
        sums[x] = 0;
    for (int64_t i = 0; i < taps->count; i++)
        for (int64_t x = 0; x < size; x++)
            sums[x] += taps->weights[i] * rows[(taps->first - top + i) * size + x];
    for (int64_t x = 0; x < size; x++) {
        if (to.type == ELEMENT_U8)
            ((uint8_t *)to.pixels)[row * size + x] = (uint8_t)settle(to.type, sums[x]);
        else
            ((float *)to.pixels)[row * size + x] = (float)sums[x];
    }
}

static bool resize(Arena *arena, const char *name, Framing framing, Raster from, Raster to,
                   Error *error)
{
    Placement place = framing_place(framing, from, to);
    bool is_bicubic = framing.interpolation == INTERPOLATION_BICUBIC;
    const Taps *rows =
        taps_along(arena, is_bicubic, from.height, place.resized[0], place.start[0], to.height);
    const Taps *columns =
        taps_along(arena, is_bicubic, from.width, place.resized[1], place.start[1], to.width);
    int64_t top = rows[0].first;
    int64_t count = rows[to.height - 1].first + rows[to.height - 1].count - top;
    int64_t size = (int64_t)to.width * to.channels;
    int64_t line_size = (int64_t)from.width * from.channels;
    float *narrow = memory_take(arena, count * size + line_size, sizeof(float), name, error);
    double *sums = narrow ? memory_take(arena, size, sizeof(double), name, error) : NULL;
    if (!sums)
        return false;
    float *line = narrow + count * size;
    for (int64_t row = 0; row < count; row++)
        resize_row(from, top + row, columns, to.width, line, narrow + row * size);
    for (int64_t row = 0; row < to.height; row++)
        blend_rows(narrow, top, &rows[row], sums, to, row);
    return true;
}

bool framing_convert(const char *name, Framing framing, Raster from, Raster to, Error *error)
{
    if (!framing.shorter_side && !framing.interpolation) {
        raster_convert(from, to);
        return true;
    }
    Arena arena = {0};
    Raster framed = {to.height, to.width, from.channels,
                     .type = from.type == ELEMENT_U8 ? ELEMENT_U8 : ELEMENT_F32};
    bool ok = raster_allocate(&arena, name, &framed, error) &&
              resize(&arena, name, framing, from, framed, error);
    if (ok)
        raster_convert(framed, to);
    arena_free(&arena);
    return ok;
}
