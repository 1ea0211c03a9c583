#include "data/rows.h"

#include "base/memory.h"
#include "data/labels.h"
#include "data/missing.h"
#include "data/shapes.h"
#include "data/source.h"

#include <math.h>
#include <string.h>

/* Folders named by numbers can be the targets of a regression. Any other word is a label. */
static bool words_to_numbers(Loader *loader, FieldLoad *load, Source *source)
{
    Arena fresh = {0};
    Array next = source->array;
    next.type = ELEMENT_F64;
    double *out = source_allocate(loader, source, &fresh, &next);
    if (!out)
        return source_replace(source, &fresh, next, false);
    int64_t count = array_span(&next, 0);
    int64_t parsed = 0;
    while (parsed < count && cell_number(source->strings[parsed], false, &out[parsed]))
        parsed++;
    if (source_replace(source, &fresh, next, parsed == count))
        return true;
    load->categorical = true;
    return !load->trained || loader_fail(loader, "%s: '%s' is not a number, as %s was in training",
                                         source->name, source->strings[parsed], source->field);
}

/* The first option given that is only for quantities, or NULL. */
static const char *quantity_option(const FieldSpec *options)
{
    return options->scale != 0    ? "scale"
           : options->mean.count  ? "mean"
           : options->std.count   ? "std"
           : options->standardize ? "standardize"
           : options->invert      ? "invert"
                                  : NULL;
}

/* Whether every sample is one whole number, and they are not all the same. */
static bool looks_like_labels(const FieldLoad *load)
{
    bool varies = false;
    VEC_EACH (source, load->sources) {
        const Array *array = &(*source)->array;
        if ((*source)->kind != SOURCE_ARRAY || array_span(array, 1) != 1)
            return false;
        for (int64_t i = 0; i < array->dim[0]; i++) {
            double value = array_get(array, i);
            if (!isfinite(value) || value != floor(value))
                return false;
            varies |= value != array_get(array, 0);
        }
    }
    return varies && !quantity_option(load->options);
}

static bool check_label_options(Loader *loader, const FieldLoad *load)
{
    const FieldSpec *options = load->options;
    const char *key = quantity_option(options);
    return !key || error_at(loader->error, tree_position(options->tree, key),
                            "'%s' does not apply to %s, which holds labels; remove it", key,
                            load->field->name);
}

static bool holds_bytes(const Source *source)
{
    return source->kind == SOURCE_IMAGES || source->array.type == ELEMENT_U8 ||
           source->array.type == ELEMENT_BOOL;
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

static void settle_storage(FieldLoad *load)
{
    Field *field = load->field;
    const Source *first = load->sources.items[0];
    bool image = first->kind == SOURCE_IMAGES || first->array.rank >= 3 || field->rank >= 2;
    /* Other bytes are small numbers, which need not be so small in the data given to `predict`. */
    field->bytes = holds_bytes(first) && (image || field_size(field) > UINT8_MAX);
    if (field->bytes)
        field->white = first->array.type == ELEMENT_BOOL ? 1 : UINT8_MAX;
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
    const uint8_t *bytes = source->array.data;
    int64_t count = array_span(&source->array, 0);
    for (int64_t i = 0; i < count; i++)
        if ((float)bytes[i] > field->white)
            return true;
    return false;
}

static bool convert_values(Loader *loader, const Field *field, Source *source)
{
    const Array *array = &source->array;
    bool rerange = needs_new_range(field, source);
    bool native_floats = array->type == ELEMENT_F32 && !array->big_endian &&
                         (uintptr_t)array->data % sizeof(float) == 0;
    if (!rerange && (field->bytes ? holds_bytes(source) : native_floats))
        return true;
    Arena fresh = {0};
    Array next = *array;
    next.type = field->bytes ? ELEMENT_U8 : ELEMENT_F32;
    void *out = source_allocate(loader, source, &fresh, &next);
    int64_t count = array_span(array, 0);
    bool ok = out != NULL;
    for (int64_t i = 0; ok && i < count; i++) {
        double value = array_get(array, i);
        if (rerange)
            value = field->black + value * ((double)field->white - field->black) / UINT8_MAX;
        if (!field->bytes)
            ((float *)out)[i] = (float)value;
        else if (value >= 0 && value <= UINT8_MAX && (rerange || value == floor(value)))
            ((uint8_t *)out)[i] = (uint8_t)lrint(value);
        else
            ok = loader_fail(loader,
                             "%s: holds %g, but %s is trained on bytes; give whole numbers from 0 "
                             "to 255",
                             source_where(loader, source, i / field_size(field)), value,
                             field->name);
    }
    return source_replace(source, &fresh, next, ok);
}

static bool check_finite(Loader *loader, const FieldLoad *load, const Source *source)
{
    const float *values = source->array.data;
    int64_t count = load->field->bytes ? 0 : array_span(&source->array, 0);
    bool gaps_allowed = missing_is_filled(loader, load);
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(values[i]) && !(gaps_allowed && isnan(values[i])))
            return loader_fail(
                loader, "%s: holds %s", source_where(loader, source, i / field_size(load->field)),
                isnan(values[i]) ? "NaN; set data.missing to drop or mean"
                                 : "a value that is infinite, or too large for fp32");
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

static bool join_split(Loader *loader, const FieldLoad *load, SplitId id)
{
    Split *split = &loader->dataset->splits[id];
    const void **rows = &split->rows[load - loader->fields.items];
    int64_t row_bytes = field_row_bytes(load->field);
    VEC_EACH (item, load->sources) {
        Source *source = *item;
        if (source->split != id)
            continue;
        if (source->array.dim[0] == split->count) {
            *rows = source->array.data;
            arena_adopt(loader->arena, &source->arena);
            return true;
        }
        if (!*rows)
            *rows =
                memory_take(loader->arena, split->count, row_bytes, source->name, loader->error);
        if (!*rows)
            return false;
        memcpy((char *)*rows + source->first * row_bytes, source->array.data,
               (size_t)(source->array.dim[0] * row_bytes));
        arena_free(&source->arena);
    }
    return true;
}

static bool make_labels(Loader *loader, FieldLoad *load)
{
    load->field->scale = 1;
    if (!check_label_options(loader, load) || !labels_number(loader, load))
        return false;
    VEC_EACH (source, load->sources)
        if (!shape_conform(loader, load, *source))
            return false;
    return true;
}

static bool make_values(Loader *loader, FieldLoad *load)
{
    if (!load->trained)
        settle_storage(load);
    VEC_EACH (source, load->sources) {
        if (!shape_conform(loader, load, *source) ||
            !convert_values(loader, load->field, *source) || !check_finite(loader, load, *source))
            return false;
        if (load->options->invert)
            invert(load->field, *source);
    }
    return true;
}

bool rows_make(Loader *loader, FieldLoad *load)
{
    VEC_EACH (source, load->sources)
        if ((*source)->kind == SOURCE_WORDS && !load->categorical &&
            !words_to_numbers(loader, load, *source))
            return false;
    if (!load->trained && !load->categorical &&
        names_contain(loader->request->chances, load->field->name))
        load->categorical = looks_like_labels(load);
    if (!load->trained && !shape_settle(loader, load))
        return false;
    if (!(load->categorical ? make_labels : make_values)(loader, load))
        return false;
    for (int split = 0; split < SPLIT_COUNT; split++)
        if (!join_split(loader, load, (SplitId)split))
            return false;
    return true;
}
