#include "data/inherited.h"

#include "data/vocabulary.h"

#include <string.h>

static bool have_same_columns(Arena *arena, const Field *one, const Field *other)
{
    if (!one->column_count || one->column_count != other->column_count)
        return false;
    for (int i = 0; i < one->column_count; i++) {
        const FieldColumn *a = &one->columns[i];
        const FieldColumn *b = &other->columns[i];
        if (a->width != b->width ||
            (a->name && b->name && strcmp(word_key(arena, a->name), word_key(arena, b->name)) != 0))
            return false;
    }
    return true;
}

/* A series is measured afresh, since a forecaster may add the target's past to its answer. */
static const Field *find_earlier(const DataContext *cx, const Field *field)
{
    Fields all = cx->request->inherited;
    int index = fields_find(all, field->name);
    const Field *earlier = index < 0 ? NULL : &all.items[index];
    return earlier && !earlier->timing && have_same_columns(cx->scratch, field, earlier) ? earlier
                                                                                         : NULL;
}

static double offset_of(const Field *field, int64_t index)
{
    return field->offsets ? field->offsets[index % field_channels(field)] : 0;
}

bool inherited_fills(const DataContext *cx, Field *field)
{
    const Field *earlier = find_earlier(cx, field);
    int64_t size = field_size(field);
    if (!earlier || !earlier->fills || field_size(earlier) != size)
        return false;
    float *fills = ARENA_ARRAY(cx->arena, float, (size_t)size);
    for (int64_t i = 0; i < size; i++)
        fills[i] = (float)(earlier->fills[i] + (offset_of(earlier, i) - offset_of(field, i)));
    field->fills = fills;
    return true;
}

bool inherited_statistics(const DataContext *cx, Field *field)
{
    const Field *earlier = find_earlier(cx, field);
    if (!earlier || earlier->scale != field->scale ||
        earlier->statistic_count != field_channels(field))
        return false;
    float *mean = ARENA_ARRAY(cx->arena, float, (size_t)earlier->statistic_count);
    for (int c = 0; c < earlier->statistic_count; c++)
        mean[c] = (float)(earlier->mean[c] +
                          (offset_of(earlier, c) - offset_of(field, c)) * field->scale);
    field->statistic_count = earlier->statistic_count;
    field->mean = mean;
    field->std = earlier->std;
    return true;
}
