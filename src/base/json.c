#include "base/json.h"

#include <math.h>
#include <string.h>

static Json copy_value(Arena *arena, json_t *value)
{
    Json copy = {.kind = json_typeof(value)};
    if (json_is_real(value)) {
        copy.number = json_real_value(value);
    } else if (json_is_string(value)) {
        copy.string = arena_string(arena, json_string_value(value));
    } else if (json_is_array(value)) {
        Json *items = ARENA_ARRAY(arena, Json, json_array_size(value));
        for (; (size_t)copy.count < json_array_size(value); copy.count++)
            items[copy.count] = copy_value(arena, json_array_get(value, (size_t)copy.count));
        copy.items = items;
    } else if (json_is_object(value)) {
        Json *items = ARENA_ARRAY(arena, Json, json_object_size(value));
        for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
            items[copy.count] = copy_value(arena, json_object_iter_value(at));
            items[copy.count++].key = arena_string(arena, json_object_iter_key(at));
        }
        copy.items = items;
    }
    return copy;
}

bool json_parse(Arena *arena, const char *text, size_t size, const Json **value, Error *error)
{
    json_error_t failure;
    json_t *parsed = json_loadb(text, size, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, &failure);
    *value = NULL;
    if (!parsed)
        return error_set(error, STATUS_INPUT, "invalid JSON at byte %d: %s", failure.position,
                         failure.text);
    Json *root = ARENA_NEW(arena, Json);
    *root = copy_value(arena, parsed);
    *value = root;
    json_decref(parsed);
    return true;
}

static bool is(const Json *value, json_type kind)
{
    return value && value->kind == kind;
}

const Json *json_get(const Json *object, const char *key)
{
    for (int i = 0; is(object, JSON_OBJECT) && i < object->count; i++)
        if (strcmp(object->items[i].key, key) == 0)
            return &object->items[i];
    return NULL;
}

const Json *json_at(const Json *array, int index)
{
    return index >= 0 && index < json_count(array) ? &array->items[index] : NULL;
}

int json_count(const Json *value)
{
    return value ? value->count : 0;
}

double json_number(const Json *value, double otherwise)
{
    return is(value, JSON_NUMBER) ? value->number : otherwise;
}

int64_t json_whole(const Json *value, int64_t otherwise)
{
    double number = json_number(value, NAN);
    return fabs(number) <= 0x1p53 && number == floor(number) ? (int64_t)number : otherwise;
}

const char *json_chars(const Json *value, const char *otherwise)
{
    return is(value, JSON_STRING) ? value->string : otherwise;
}

bool json_bool(const Json *value, bool otherwise)
{
    return is(value, JSON_TRUE) || (otherwise && !is(value, JSON_FALSE));
}
