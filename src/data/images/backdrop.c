#include "data/images/backdrop.h"

#include "base/numbers.h"

enum { MOST_LOOKED_AT = 1000 };

typedef struct {
    int64_t images, dark, light;
} Census;

/* The mean of the top and bottom rows, from 0 for black to 1 for white. */
static double edge_brightness(const Field *field, const void *rows, int64_t sample)
{
    int64_t size = field_size(field);
    int64_t line = size / field->dim[0];
    double sum = 0;
    for (int64_t i = 0; i < line; i++)
        sum += (double)field_stored(field, rows, sample * size + i) +
               field_stored(field, rows, (sample + 1) * size - 1 - i);
    return (sum / (double)(2 * line) - field->black) / ((double)field->white - field->black);
}

static Census take_census(const FieldLoad *load, const void *rows, int64_t count)
{
    Census census = {0};
    if (rows && !load->categorical && field_is_image(load->field))
        census.images = min64(count, MOST_LOOKED_AT);
    for (int64_t i = 0; i < census.images; i++) {
        double brightness = edge_brightness(load->field, rows, i * count / census.images);
        census.dark += brightness < 0.4;
        census.light += brightness > 0.6;
    }
    return census;
}

void backdrop_measure(const FieldLoad *load, int64_t count)
{
    Census census = take_census(load, load->rows[SPLIT_TRAIN], count);
    int64_t few = census.images / 100;
    if (census.dark > census.images / 2 && census.images - census.dark <= few)
        load->field->backdrop = BACKDROP_DARK;
    else if (census.light > census.images / 2 && census.images - census.light <= few)
        load->field->backdrop = BACKDROP_LIGHT;
}

void backdrop_check(const DataContext *cx, const FieldLoad *load, SplitId split)
{
    const Field *field = load->field;
    if (field->backdrop == BACKDROP_MIXED)
        return;
    Census census = take_census(load, load->rows[split], load_count(load, split));
    bool dark = field->backdrop == BACKDROP_DARK;
    int64_t opposite = dark ? census.light : census.dark;
    if (opposite <= census.images / 10)
        return;
    const char *which = census.images == 1          ? "this image is"
                        : opposite == census.images ? "these images are"
                                                    : "some of these images are";
    context_note(
        cx, "the training images were %s, but %s %s; data.fields.%s.invert=%s converts such images",
        dark ? "light on dark" : "dark on light", which, dark ? "dark on light" : "light on dark",
        field->name, load->options->invert ? "false" : "true");
}
