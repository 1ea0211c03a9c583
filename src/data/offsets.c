#include "data/offsets.h"

#include <math.h>
#include <string.h>

/* Values that all lie within this share of the first lose at least 8 of fp32's 24 bits. */
static const double narrow = 1.0 / 256;

/* For every `stride`th element from `first`; 0 if they need none. */
static double find_offset(const Array *array, int64_t first, int64_t stride)
{
    double offset = NAN;
    bool varies = false;
    int64_t count = array_span(array, 0);
    for (int64_t i = first; i < count; i += stride) {
        double value = array_get(array, i);
        offset = isnan(offset) ? value : offset;
        if (isinf(value) || fabs(value - offset) > narrow * fabs(offset))
            return 0;
        varies |= fabs(value - offset) > 0;
    }
    return varies ? offset : 0;
}

static bool may_offset(const FieldLoad *load)
{
    return !load->trained && load->options->standardize && !load->options->invert;
}

static void set_offset(const DataContext *cx, Field *field, int64_t width, int64_t channel,
                       double offset)
{
    if (offset == 0)
        return;
    if (!field->offsets)
        field->offsets = ARENA_ARRAY(cx->arena, double, (size_t)width);
    ((double *)field->offsets)[channel] = offset;
}

void offsets_fit_array(const DataContext *cx, const FieldLoad *load, const Array *array)
{
    bool is_wide = element_size(array->type) >= 4 && array->type != ELEMENT_F32;
    int64_t channels = field_channels(load->field);
    for (int64_t c = 0; is_wide && may_offset(load) && c < channels; c++)
        set_offset(cx, load->field, channels, c, find_offset(array, c, channels));
}

void offsets_fit_columns(const DataContext *cx, const FieldLoad *load, const Cells *cells,
                         int64_t width)
{
    Field *field = load->field;
    for (int i = 0; may_offset(load) && !load->options->shape.count && i < field->column_count;
         i++) {
        Array numbers = {
            .type = ELEMENT_F64, .rank = 1, .dim = {cells[i].count}, .data = cells[i].numbers};
        if (strcmp(field->columns[i].type, "number") == 0)
            set_offset(cx, field, width, field->columns[i].first, find_offset(&numbers, 0, 1));
    }
}
