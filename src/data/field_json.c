#include "data/field.h"

#include "formats/tokenizer/tokenizer.h"

#include "base/numbers.h"

#include <limits.h>
#include <math.h>
#include <string.h>

enum { MOST_EMBEDDING = 1024 };

static const char *const backdrops[] = {[BACKDROP_DARK] = "dark", [BACKDROP_LIGHT] = "light"};

static const char *const token_kinds[] = {
    [TOKENS_CHARACTERS] = "characters", [TOKENS_BYTES] = "bytes",
    [TOKENS_WORDS] = "words",           [TOKENS_IDS] = "ids",
    [TOKENS_PUBLISHED] = "published",
};

static void put_classes(JsonWriter *writer, const char *key, const Classes *classes)
{
    if (!classes->count)
        return;
    if (!classes->names) {
        json_put_integer(writer, key, classes->count);
        return;
    }
    json_begin_array(writer, key);
    for (int i = 0; i < classes->count; i++)
        classes_put(writer, NULL, classes, i);
    json_end_array(writer);
}

static void put_floats(JsonWriter *writer, const char *key, const float *values, int64_t count)
{
    if (!values || !count)
        return;
    json_begin_array(writer, key);
    for (int64_t i = 0; i < count; i++)
        json_put_number(writer, NULL, values[i]); /* as a double, so that it is rounded only once */
    json_end_array(writer);
}

static void put_doubles(JsonWriter *writer, const char *key, const double *values, int64_t count)
{
    if (!values || !count)
        return;
    json_begin_array(writer, key);
    for (int64_t i = 0; i < count; i++)
        json_put_number(writer, NULL, values[i]);
    json_end_array(writer);
}

static void put_flag(JsonWriter *writer, const char *key, bool value)
{
    if (value)
        json_put_bool(writer, key, true);
}

static int64_t class_count_length(const Field *field)
{
    return field->classes.count ? field->classes.count : field_size(field) + 1;
}

/* The values that one row of a table gives. */
static int64_t row_length(const Field *field)
{
    return field->timing ? field_channels(field) : field_size(field);
}

static void put_columns(JsonWriter *writer, const FieldColumn *columns, int count)
{
    if (!count)
        return;
    json_begin_array(writer, "columns");
    for (int i = 0; i < count; i++) {
        const FieldColumn *column = &columns[i];
        json_begin_object(writer, NULL);
        json_put_string(writer, "name", column->name);
        json_put_integer(writer, "index", column->index);
        json_put_string(writer, "type", column->type);
        json_put_integer(writer, "width", column->width);
        if (column->gaps)
            json_put_integer(writer, "gaps", column->gaps);
        put_flag(writer, "flags_gaps", column->flags_gaps);
        if (column->embedding)
            json_put_integer(writer, "embedding", column->embedding);
        put_classes(writer, "words", &column->words);
        put_doubles(writer, "fitted", column->fitted, column->fitted_count);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void put_timing(JsonWriter *writer, const Timing *timing)
{
    if (!timing)
        return;
    json_begin_object(writer, "timing");
    json_put_number(writer, "step", timing->step);
    put_flag(writer, "skips_weekends", timing->skips_weekends);
    put_flag(writer, "is_exact", timing->is_exact);
    put_columns(writer, timing->keys, timing->key_count);
    json_end_object(writer);
}

static void put_sequence(JsonWriter *writer, const Field *field)
{
    if (field->integer_bytes)
        json_put_integer(writer, "integer_bytes", field->integer_bytes);
    if (field->tokens)
        json_put_string(writer, "tokens", token_kinds[field->tokens]);
    put_flag(writer, "is_next_token", field->is_next_token);
}

/* It is large, so a field that has the tokenizer of the one before it leaves that out. */
static void put_tokenizer(JsonWriter *writer, const Field *field, const Field *before)
{
    if (!field->tokenizer)
        return;
    json_begin_array(writer, "end_tokens");
    for (int i = 0; i < field->end_token_count; i++)
        json_put_integer(writer, NULL, field->end_tokens[i]);
    json_end_array(writer);
    if (!before || before->tokenizer != field->tokenizer)
        json_put_value(writer, "tokenizer", tokenizer_json(field->tokenizer));
}

const char *fields_to_json(Arena *arena, Fields fields)
{
    Text text = {.arena = arena};
    JsonWriter writer = {.text = &text};
    json_begin_array(&writer, NULL);
    for (int i = 0; i < fields.count; i++) {
        const Field *field = &fields.items[i];
        json_begin_object(&writer, NULL);
        json_put_string(&writer, "name", field->name);
        json_begin_array(&writer, "shape");
        for (int axis = 0; axis < field->rank; axis++)
            json_put_integer(&writer, NULL, field->dim[axis]);
        json_end_array(&writer);
        json_put_bool(&writer, "bytes", field->bytes);
        put_classes(&writer, "classes", &field->classes);
        put_flag(&writer, "has_void", field->has_void);
        put_sequence(&writer, field);
        put_flag(&writer, "stratified", field->stratified);
        put_doubles(&writer, "class_counts", field->class_counts, class_count_length(field));
        put_doubles(&writer, "offsets", field->offsets, field_channels(field));
        json_put_number(&writer, "scale", field->scale);
        put_floats(&writer, "mean", field->mean, field->statistic_count);
        put_floats(&writer, "std", field->std, field->statistic_count);
        json_put_number(&writer, "black", field->black);
        json_put_number(&writer, "white", field->white);
        if (field->backdrop != BACKDROP_MIXED)
            json_put_string(&writer, "backdrop", backdrops[field->backdrop]);
        put_floats(&writer, "fills", field->fills, row_length(field));
        put_columns(&writer, field->columns, field->column_count);
        put_timing(&writer, field->timing);
        put_flag(&writer, "decimal_comma", field->decimal_comma);
        put_tokenizer(&writer, field, i ? field - 1 : NULL);
        json_end_object(&writer);
    }
    json_end_array(&writer);
    return text_string(&text);
}

static bool read_classes(Arena *arena, const Json *json, Classes *classes)
{
    if (!json)
        return true;
    int64_t count = json_integer(json, json_count(json));
    if (count < 1 || count > FIELD_MAX_CLASSES)
        return false;
    *classes = (Classes){.count = (int)count, .numeric = true};
    if (json->kind == JSON_NUMBER)
        return true;
    const char **names = ARENA_ARRAY(arena, const char *, (size_t)count);
    classes->names = names;
    classes->numeric = json->items[0].kind == JSON_NUMBER;
    for (int i = 0; i < count; i++) {
        const Json *item = &json->items[i];
        if (item->kind != (classes->numeric ? JSON_NUMBER : JSON_STRING))
            return false;
        NumberText number = number_text(json_number(item, 0));
        names[i] = classes->numeric ? arena_string(arena, number.text) : item->string;
    }
    return true;
}

static bool read_float(const Json *json, float *value)
{
    *value = (float)json_number(json, NAN);
    return isfinite(*value);
}

static bool read_floats(Arena *arena, const Json *json, int64_t count, const float **values)
{
    if (json_count(json) != count)
        return false;
    float *floats = ARENA_ARRAY(arena, float, (size_t)count);
    for (int i = 0; i < count; i++)
        if (!read_float(json_at(json, i), &floats[i]))
            return false;
    *values = floats;
    return true;
}

/* NULL, with `ok` left as it is, if there is no such member. */
static double *read_doubles(Arena *arena, const Json *json, int64_t count, bool *ok)
{
    *ok = *ok && (!json || json_count(json) == count);
    if (!json || !*ok)
        return NULL;
    double *values = ARENA_ARRAY(arena, double, (size_t)count);
    for (int i = 0; i < count; i++) {
        values[i] = json_number(json_at(json, i), NAN);
        *ok = *ok && isfinite(values[i]);
    }
    return values;
}

static bool read_shape(const Json *shape, Field *field)
{
    field->rank = json_count(shape);
    if (!shape || field->rank > FIELD_MAX_RANK)
        return false;
    for (int axis = 0; axis < field->rank; axis++) {
        field->dim[axis] = json_integer(json_at(shape, axis), 0);
        if (field->dim[axis] < 1)
            return false;
    }
    return field_size(field) <= FIELD_MAX_SIZE;
}

static bool read_statistics(Arena *arena, const Json *json, Field *field)
{
    int count = json_count(json_get(json, "mean"));
    field->statistic_count = count;
    field->scale = json_number(json_get(json, "scale"), 0);
    bool ok = field->scale != 0 &&
              (count <= 1 || (field->rank && count == field->dim[field->rank - 1])) &&
              read_floats(arena, json_get(json, "mean"), count, &field->mean) &&
              read_floats(arena, json_get(json, "std"), count, &field->std);
    for (int i = 0; ok && i < count; i++)
        ok = field->std[i] > 0;
    const Json *fills = json_get(json, "fills");
    return ok && read_float(json_get(json, "black"), &field->black) &&
           read_float(json_get(json, "white"), &field->white) &&
           (!fills || read_floats(arena, fills, row_length(field), &field->fills));
}

/* Checkpoints of 0.1 state no type or width: a column is a number, or one-hot if it has words. */
static bool read_column(Arena *arena, const Json *json, int64_t first, FieldColumn *column)
{
    Classes words = {0};
    bool ok = read_classes(arena, json_get(json, "words"), &words) && (words.names || !words.count);
    int64_t index = json_integer(json_get(json, "index"), -1);
    int64_t width = json_integer(json_get(json, "width"), words.count ? words.count : 1);
    int64_t embedding = json_integer(json_get(json, "embedding"), 0);
    const Json *fitted = json_get(json, "fitted");
    *column = (FieldColumn){
        .name = json_string(json_get(json, "name"), NULL),
        .index = (int)index,
        .type = json_string(json_get(json, "type"), words.count ? "category" : "number"),
        .gaps = json_integer(json_get(json, "gaps"), 0),
        .first = (int)first,
        .width = (int)width,
        .flags_gaps = json_bool(json_get(json, "flags_gaps"), false),
        .embedding = (int)embedding,
        .words = words,
        .fitted = read_doubles(arena, fitted, json_count(fitted), &ok),
        .fitted_count = json_count(fitted),
    };
    return ok && index >= 0 && index <= INT_MAX && width >= 0 && embedding >= 0 &&
           embedding <= MOST_EMBEDDING && (!embedding || width == 1);
}

static bool read_columns(Arena *arena, const Json *json, Field *field)
{
    field->column_count = json_count(json);
    FieldColumn *columns = ARENA_ARRAY(arena, FieldColumn, (size_t)field->column_count);
    field->columns = columns;
    int64_t first = 0;
    for (int i = 0; i < field->column_count; i++) {
        if (!read_column(arena, json_at(json, i), first, &columns[i]))
            return false;
        first += columns[i].width;
        /* One label may come from several one-hot columns. */
        bool fits = field->classes.count ? !columns[i].embedding && first <= FIELD_MAX_SIZE
                                         : first <= row_length(field);
        if (columns[i].width < 0 || !fits)
            return false;
    }
    return true;
}

static bool read_timing(Arena *arena, const Json *json, Field *field)
{
    if (!json)
        return true;
    Field keys = {0};
    bool ok = read_columns(arena, json_get(json, "columns"), &keys);
    Timing timing = {keys.columns, keys.column_count, json_number(json_get(json, "step"), -1),
                     .skips_weekends = json_bool(json_get(json, "skips_weekends"), false),
                     .is_exact = json_bool(json_get(json, "is_exact"), false)};
    field->timing = arena_copy(arena, &timing, sizeof timing);
    return ok && timing.step >= 0 && field->rank == 2 && !field->bytes;
}

static bool read_options(Arena *arena, const Json *json, Field *field)
{
    bool ok = true;
    field->has_void = json_bool(json_get(json, "has_void"), false);
    field->stratified = json_bool(json_get(json, "stratified"), false);
    field->decimal_comma = json_bool(json_get(json, "decimal_comma"), false);
    field->class_counts =
        read_doubles(arena, json_get(json, "class_counts"), class_count_length(field), &ok);
    field->offsets = read_doubles(arena, json_get(json, "offsets"), field_channels(field), &ok);
    return ok && (!field->stratified || (field->classes.count && !field->rank));
}

static bool read_sequence(const Json *json, Field *field)
{
    const char *kind = json_string(json_get(json, "tokens"), "");
    for (int tokens = TOKENS_NONE + 1; tokens < COUNT_OF(token_kinds); tokens++)
        if (strcmp(kind, token_kinds[tokens]) == 0)
            field->tokens = (Tokens)tokens;
    field->is_next_token = json_bool(json_get(json, "is_next_token"), false);
    int64_t width = json_integer(json_get(json, "integer_bytes"), 0);
    field->integer_bytes = (int)width;
    int classes = field->classes.count;
    bool holds_classes = classes && (width == sizeof(int32_t) ||
                                     (width == sizeof(uint16_t) && classes <= UINT16_MAX + 1));
    return (!width || (holds_classes && !field->bytes)) &&
           (!*kind || (field->tokens && classes && field->rank == 1)) &&
           ((field->tokens != TOKENS_CHARACTERS && field->tokens != TOKENS_WORDS) ||
            field->classes.names);
}

static bool read_tokenizer(Arena *arena, const Json *json, const Field *before, Field *field)
{
    if (field->tokens != TOKENS_PUBLISHED)
        return true;
    const Json *own = json_get(json, "tokenizer");
    const Json *ends = json_get(json, "end_tokens");
    int64_t *ids = ARENA_ARRAY(arena, int64_t, json_count(ends));
    for (int i = 0; i < json_count(ends); i++)
        ids[i] = json_integer(json_at(ends, i), -1);
    field->end_tokens = ids;
    field->end_token_count = json_count(ends);
    field->tokenizer = before ? before->tokenizer : NULL;
    return (!own || tokenizer_from_json(arena, own, &field->tokenizer, &(Error){0})) &&
           field->tokenizer && tokenizer_size(field->tokenizer) == field->classes.count;
}

static bool read_field(Arena *arena, const Json *json, Field *field)
{
    field->name = json_string(json_get(json, "name"), NULL);
    field->bytes = json_bool(json_get(json, "bytes"), false);
    for (Backdrop backdrop = BACKDROP_DARK; backdrop <= BACKDROP_LIGHT; backdrop++)
        if (strcmp(json_string(json_get(json, "backdrop"), ""), backdrops[backdrop]) == 0)
            field->backdrop = backdrop;
    return field->name && read_shape(json_get(json, "shape"), field) &&
           read_timing(arena, json_get(json, "timing"), field) &&
           read_classes(arena, json_get(json, "classes"), &field->classes) &&
           !(field->bytes && field->classes.count > UINT8_MAX + 1) &&
           read_statistics(arena, json, field) && read_options(arena, json, field) &&
           read_sequence(json, field) && read_columns(arena, json_get(json, "columns"), field);
}

bool fields_from_json(Arena *arena, const char *text, Fields *fields, Error *error)
{
    const Json *json = NULL;
    if (!json_parse(arena, text, strlen(text), &json, error))
        return error_prefix(error, "the description of the data is damaged");
    Field *items = ARENA_ARRAY(arena, Field, (size_t)json->count);
    bool ok = json->kind == JSON_ARRAY;
    for (int i = 0; ok && i < json->count; i++)
        ok = read_field(arena, &json->items[i], &items[i]) &&
             read_tokenizer(arena, &json->items[i], i ? &items[i - 1] : NULL, &items[i]);
    *fields = (Fields){items, ok ? json->count : 0};
    return ok || error_set(error, STATUS_INPUT, "the description of the data is damaged");
}
