#include "data/values.h"

#include "data/gaps.h"
#include "data/offsets.h"
#include "data/shapes.h"

#include <math.h>

static bool holds_bytes(const Source *source)
{
    return source->array.type == ELEMENT_U8 || source->array.type == ELEMENT_BOOL;
}

/* The usual range that holds all the values, or else their own. */
static void measure_range(Field *field, const Array *array)
{
    static const float usual[][2] = {{0, 1}, {-1, 1}, {0, UINT8_MAX}};
    float least = 0;
    float greatest = 0;
    float values[256];
    int64_t total = array_span(array, 0);
    for (int64_t first = 0; first < total; first += COUNT_OF(values)) {
        int64_t count = min64(total - first, COUNT_OF(values));
        array_to_floats(array, first, count, values);
        for (int64_t i = 0; i < count; i++) {
            least = values[i] < least ? values[i] : least;
            greatest = values[i] > greatest ? values[i] : greatest;
        }
    }
    field->black = least;
    field->white = greatest;
    for (int i = COUNT_OF(usual) - 1; i >= 0; i--) {
        if (least >= usual[i][0] && greatest <= usual[i][1]) {
            field->black = usual[i][0];
            field->white = usual[i][1];
        }
    }
}

/* Files of 16 bits run from 0 to 1 as those of 8 do. Floats are taken as they are. */
static void settle_file_storage(FieldLoad *load)
{
    Field *field = load->field;
    field->bytes = load->files.type == ELEMENT_U8;
    field->white = field->bytes ? UINT8_MAX : load->files.type == ELEMENT_U16 ? UINT16_MAX : 1;
    field->scale = load->options->scale != 0 ? load->options->scale : 1.0 / field->white;
}

static bool has_byte_above(const Array *array, float limit)
{
    const uint8_t *bytes = array->data;
    int64_t count = array_span(array, 0);
    for (int64_t i = 0; i < count; i++)
        if ((float)bytes[i] > limit)
            return true;
    return false;
}

/* A mask or a piano roll, saved as bytes of 0 and 1, is no dark image. But weights that were
 * trained on bytes expect the scale that they had then. */
static bool is_of_flags(const DataContext *cx, const FieldLoad *load)
{
    const Array *array = &load->sources.items[0]->array;
    const Field *earlier = load_inherited(cx, load);
    return array->type == ELEMENT_BOOL ||
           (!(earlier && earlier->bytes && earlier->white > 1) && !has_byte_above(array, 1));
}

static void settle_storage(const DataContext *cx, FieldLoad *load)
{
    Field *field = load->field;
    const Source *first = load->sources.items[0];
    bool image = first->array.rank >= 3 || field->rank >= 2;
    /* Other bytes are small numbers, which need not be so small in the data given to `predict`. */
    field->bytes = holds_bytes(first) && (image || field_size(field) > UINT8_MAX);
    if (field->bytes)
        field->white = is_of_flags(cx, load) ? 1 : UINT8_MAX;
    else
        measure_range(field, &first->array);
    field->scale = field->bytes && image ? 1.0 / field->white : 1;
    if (load->options->scale != 0)
        field->scale = load->options->scale;
}

/* Whether the source's bytes run from black to white, and the field's values run otherwise. */
static bool needs_new_range(const Field *field, const Source *source)
{
    if (source->array.type != ELEMENT_U8 || (field->black == 0 && field->white == UINT8_MAX))
        return false;
    if (source->decoded || !field_is_image(field))
        return source->decoded;
    return has_byte_above(&source->array, field->white);
}

static bool convert_values(const DataContext *cx, const Field *field, Source *source)
{
    const Array *array = &source->array;
    bool rerange = needs_new_range(field, source);
    if (rerange && field->bytes && !source->decoded && !has_byte_above(array, UINT8_MAX / 2.0F))
        return context_fail(cx,
                            "%s: holds bytes above 1, but %s is trained on 0 and 1; give those, or "
                            "images of 0 to 255, or train on an array of floats",
                            source->name, field->name);
    bool native_floats = array->type == ELEMENT_F32 && !array->big_endian &&
                         (uintptr_t)array->data % sizeof(float) == 0;
    /* The rows that a table gives have their offsets taken off already. */
    const double *offsets = source->sheet ? NULL : field->offsets;
    if (!rerange && !offsets && (field->bytes ? holds_bytes(source) : native_floats))
        return true;
    Arena fresh = {0};
    Array next = *array;
    next.type = field->bytes ? ELEMENT_U8 : ELEMENT_F32;
    void *out = source_allocate(cx, source, &fresh, &next);
    int64_t count = array_span(array, 0);
    bool ok = out != NULL;
    for (int64_t i = 0; ok && i < count; i++) {
        double value = array_get(array, i);
        if (rerange)
            value = field->black + value * ((double)field->white - field->black) / UINT8_MAX;
        if (offsets)
            value -= offsets[i % field_channels(field)];
        if (!field->bytes)
            ((float *)out)[i] = (float)value;
        else if (value >= 0 && value <= UINT8_MAX && (rerange || value == floor(value)))
            ((uint8_t *)out)[i] = (uint8_t)lrint(value);
        else
            ok = context_fail(cx,
                              "%s: holds %g, but %s is trained on bytes; give whole numbers from 0 "
                              "to 255",
                              source_where(cx, source, i / field_size(field)), value, field->name);
    }
    return source_replace(source, &fresh, next, ok);
}

static bool check_finite(const DataContext *cx, FieldLoad *load, const Source *source)
{
    const float *values = source->array.data;
    int64_t count = load->field->bytes ? 0 : array_span(&source->array, 0);
    bool gaps_allowed = gaps_action(cx, load, source) == GAPS_FILL;
    for (int64_t i = 0; i < count; i++) {
        if (isfinite(values[i]))
            continue;
        load->has_gaps = true;
        if (!gaps_allowed || !isnan(values[i]))
            return context_fail(
                cx, "%s: holds %s", source_where(cx, source, i / field_size(load->field)),
                isnan(values[i]) ? "NaN; set data.missing to drop or mean"
                                 : "a value that is infinite, or too large for fp32");
    }
    return true;
}

static void invert(const Field *field, Source *source)
{
    int64_t count = array_span(&source->array, 0);
    uint8_t *bytes = (uint8_t *)source->array.data;
    float *floats = (float *)source->array.data;
    for (int64_t i = 0; i < count; i++) {
        if (!field->bytes)
            floats[i] = field->black + field->white - floats[i];
        else
            bytes[i] = (uint8_t)((int)field->white - bytes[i]);
    }
}

bool values_encode(const DataContext *cx, FieldLoad *load)
{
    if (!load->trained) {
        if (!shape_settle(cx, load))
            return false;
        if (load->sources.items[0]->kind == SOURCE_IMAGES)
            settle_file_storage(load);
        else
            settle_storage(cx, load);
    }
    VEC_EACH (item, load->sources) {
        Source *source = *item;
        if (!shape_conform(cx, load, source))
            return false;
        bool is_first = item == load->sources.items;
        if (is_first && source->decoded && !load->trained && load->files.type == ELEMENT_F32)
            measure_range(load->field, &source->array);
        if (is_first && !source->sheet && !source->decoded)
            offsets_fit_array(cx, load, &source->array);
        if (!convert_values(cx, load->field, source) || !check_finite(cx, load, source))
            return false;
        if ((load->options->invert || load->has_gaps) && !source_writable(cx, source))
            return false;
        if (load->options->invert)
            invert(load->field, source);
    }
    return load_join(cx, load);
}
