#include "report/pictures.h"

#include "report/html.h"

#include <inttypes.h>
#include <math.h>

Image picture_size(const Field *field, int channels, int largest_side)
{
    int64_t side = max64(max64(field->dim[0], field->dim[1]), largest_side);
    return (Image){(int)ceil_div(field->dim[0] * largest_side, side),
                   (int)ceil_div(field->dim[1] * largest_side, side), .channels = channels};
}

bool picture_put(Text *page, Image image, const char *description, Error *error)
{
    Bytes png = {0};
    if (!png_encode(page->arena, image, &png, error))
        return false;
    html_put_png(page, png, description);
    return true;
}

static int find_images(Fields fields)
{
    for (int i = 0; i < fields.count; i++)
        if (!fields.items[i].classes.count && field_is_image(&fields.items[i]))
            return i;
    return -1;
}

bool picture_put_sample(Text *page, const Findings *findings, int64_t sample, int largest_side,
                        Error *error)
{
    int index = find_images(findings->dataset->fields);
    if (index < 0)
        return true;
    const Field *field = &findings->dataset->fields.items[index];
    const void *rows = findings->dataset->splits[findings->split].rows[index];
    Image whole = {(int)field->dim[0], (int)field->dim[1],
                   .channels = field->rank == 3 ? (int)field->dim[2] : 1};
    Image shown = picture_size(field, whole.channels, largest_side);
    if (!image_allocate(page->arena, field->name, &whole, error) ||
        !image_allocate(page->arena, field->name, &shown, error))
        return false;
    int64_t size = field_size(field);
    double gain = field->white == field->black ? 0 : 255.0 / (field->white - field->black);
    for (int64_t i = 0; i < size; i++) {
        double level = (field_stored(field, rows, sample * size + i) - field->black) * gain;
        whole.pixels[i] = (uint8_t)lrint(fmin(fmax(level, 0), 255));
    }
    image_convert(whole, shown);
    return picture_put(page, shown, arena_format(page->arena, "sample %" PRId64, sample), error);
}
