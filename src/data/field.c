#include "data/field.h"

#include "base/numbers.h"

#include <string.h>

enum { LISTED_CLASSES = 10 };

int fields_find(Fields fields, const char *name)
{
    for (int i = 0; i < fields.count; i++)
        if (strcmp(fields.items[i].name, name) == 0)
            return i;
    return -1;
}

int64_t field_size(const Field *field)
{
    const int64_t too_many = (int64_t)FIELD_MAX_SIZE + 1;
    int64_t size = 1;
    for (int axis = 0; axis < field->rank; axis++)
        size = min64(size * min64(field->dim[axis], too_many), too_many);
    return size;
}

int64_t field_row_bytes(const Field *field)
{
    return field_size(field) * field_element_bytes(field);
}

int field_element_bytes(const Field *field)
{
    return field->bytes ? 1 : field->integer_bytes ? field->integer_bytes : (int)sizeof(float);
}

int64_t field_channels(const Field *field)
{
    return field->rank ? field->dim[field->rank - 1] : 1;
}

bool field_is_image(const Field *field)
{
    return (field->rank == 2 && !field->timing) ||
           (field->rank == 3 && (field->dim[2] == 1 || field->dim[2] == 3));
}

float field_stored(const Field *field, const void *rows, int64_t index)
{
    if (field->integer_bytes == sizeof(uint16_t))
        return ((const uint16_t *)rows)[index];
    if (field->integer_bytes == sizeof(int32_t))
        return (float)((const int32_t *)rows)[index];
    return field->bytes ? (float)((const uint8_t *)rows)[index] : ((const float *)rows)[index];
}

double field_normalize(const Field *field, int64_t index, double stored)
{
    if (!field->statistic_count)
        return stored * field->scale;
    int64_t channel = index % field->statistic_count;
    return (stored * field->scale - field->mean[channel]) / field->std[channel];
}

double field_restore(const Field *field, int64_t index, double seen)
{
    if (field->statistic_count) {
        int64_t channel = index % field->statistic_count;
        seen = seen * field->std[channel] + field->mean[channel];
    }
    double stored = seen / field->scale;
    return field->offsets ? stored + field->offsets[index % field_channels(field)] : stored;
}

/* Repeats of the empty name are kept apart as .1, .2 and so on. */
const char *field_column_name(const FieldColumn *column)
{
    const char *name = column->name;
    if (!name || !*name)
        return NULL;
    bool is_repeat = name[0] == '.' && name[1] > '0' && name[1] <= '9' && !name[2] &&
                     name[1] - '0' <= column->index;
    return is_repeat ? NULL : name;
}

const char *field_channel_name(Arena *arena, const Field *field, int64_t index)
{
    /* The last column that starts at or before the element. */
    int low = 0;
    for (int high = field->column_count; high - low > 1;) {
        int middle = (low + high) / 2;
        *(field->columns[middle].first <= index ? &low : &high) = middle;
    }
    if (!field->column_count)
        return NULL;
    const FieldColumn *column = &field->columns[low];
    int64_t place = index - column->first;
    if (strcmp(column->type, "tags") != 0 && strcmp(column->type, "category") != 0)
        return column->width == 1 ? field_column_name(column) : NULL;
    if (column->embedding || place < 0 || place >= column->words.count)
        return NULL;
    if (field->column_count == 1 || !field_column_name(column))
        return column->words.names[place];
    return arena_format(arena, "%s=%s", column->name, column->words.names[place]);
}

const char *label_of_number(Arena *arena, double value, bool single)
{
    value += 0.0; /* -0 becomes 0 */
    NumberText number = single ? float_text((float)value) : number_text(value);
    return arena_string(arena, number.text);
}

const char *classes_name(Arena *arena, const Classes *classes, int index)
{
    return classes->names ? classes->names[index] : arena_format(arena, "%d", index);
}

const char *classes_text(Arena *arena, const Classes *classes)
{
    if (!classes->names)
        return arena_format(arena, "0 to %d", classes->count - 1);
    Text text = {.arena = arena};
    for (int i = 0; i < classes->count; i++) {
        if (i == LISTED_CLASSES - 1 && classes->count > LISTED_CLASSES) {
            text_puts(&text, ", ...");
            i = classes->count - 1;
        }
        text_printf(&text, "%s%.60s", i ? ", " : "", classes->names[i]);
    }
    return text_string(&text);
}

void classes_put(JsonWriter *writer, const char *key, const Classes *classes, int index)
{
    if (!classes->names)
        json_put_integer(writer, key, index);
    else if (classes->numeric)
        json_put_raw(writer, key, classes->names[index]);
    else
        json_put_string(writer, key, classes->names[index]);
}
