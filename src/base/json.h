/* JSON (RFC 8259), through jansson: values that live in an arena, and a writer of one line. */
#pragma once

#include "base/text.h"

#include <jansson.h>
#include <stdint.h>

/* The kind of every number, whole or not. */
#define JSON_NUMBER JSON_REAL

typedef struct Json Json;

struct Json {
    json_type kind;
    int count;       /* of `items` */
    const char *key; /* in the object that holds this value, or NULL */
    union {
        double number; /* exact up to 2^53, so write hashes and seeds as strings */
        const char *string;
        const Json *items; /* of an array or an object, in the text's order */
    };
};

/* Parses one value, with only white space round it. Refuses NUL in strings. Of members with the
 * same key, the last counts. The message gives a byte offset; the caller adds the file's name. */
bool json_parse(Arena *arena, const char *text, size_t size, const Json **value, Error *error);

/* All of these take NULL and values of any kind, so that they chain:
 * json_number(json_get(json_get(event, "metrics"), "loss"), NAN). */
const Json *json_get(const Json *object, const char *key);
const Json *json_at(const Json *array, int index);
/* The items of an array or an object; 0 for anything else. */
int json_count(const Json *value);
double json_number(const Json *value, double otherwise);
/* `otherwise` also for a number that is not whole, or is beyond 2^53. */
int64_t json_whole(const Json *value, int64_t otherwise);
const char *json_chars(const Json *value, const char *otherwise);
bool json_bool(const Json *value, bool otherwise);
/* Callers use these names. They are macros, since jansson has functions of the same names. */
#define json_integer(value, otherwise) json_whole(value, otherwise)
#define json_string(value, otherwise) json_chars(value, otherwise)

/* Appends one value to a Text, on one line with no spaces. It starts as {.text = &text}. In every
 * call `key` names the member inside an object, and is NULL elsewhere. */
typedef struct {
    Text *text;
    bool after_value;
} JsonWriter;

void json_begin_object(JsonWriter *writer, const char *key);
void json_end_object(JsonWriter *writer);
void json_begin_array(JsonWriter *writer, const char *key);
void json_end_array(JsonWriter *writer);
/* NULL is written as null, and a byte that is not UTF-8 as U+FFFD. */
void json_put_string(JsonWriter *writer, const char *key, const char *value);
/* With the fewest digits that read back as the same double, or float. Non-finite is null. */
void json_put_number(JsonWriter *writer, const char *key, double value);
void json_put_float(JsonWriter *writer, const char *key, float value);
void json_put_integer(JsonWriter *writer, const char *key, int64_t value);
void json_put_bool(JsonWriter *writer, const char *key, bool value);
/* A parsed value; NULL is written as null. */
void json_put_value(JsonWriter *writer, const char *key, const Json *value);
/* Text that is JSON already. */
void json_put_raw(JsonWriter *writer, const char *key, const char *json);

/* A finite number as the writer spells it: "7", "2.5", "1e-07". */
typedef struct {
    char text[32];
} NumberText;

NumberText number_text(double value);
NumberText float_text(float value);
