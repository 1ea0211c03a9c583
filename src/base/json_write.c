/* jansson quotes the strings. Numbers are spelled here, since it would write 0.1 with 17 digits and
 * refuses NaN. */
#include "base/json.h"

#include "base/utf8.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* %g drops trailing zeros, so a number that needs fewer than DBL_DIG digits gets no more. */
NumberText number_text(double value)
{
    NumberText number;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(number.text, sizeof number.text, "%.*g", digits, value);
        if (strtod(number.text, NULL) == value)
            break;
    }
    return number;
}

NumberText float_text(float value)
{
    NumberText number;
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
        snprintf(number.text, sizeof number.text, "%.*g", digits, (double)value);
        if (strtof(number.text, NULL) == value)
            break;
    }
    return number_text(strtod(number.text, NULL)); /* so that a million is not "1e+06" */
}

static int append_piece(const char *piece, size_t size, void *text)
{
    text_append(text, piece, size);
    return 0;
}

static void append_quoted(Text *text, const char *string)
{
    json_t *value = json_stringn(string, strlen(string));
    if (!value) {
        const char *repaired = utf8_repair(text->arena, string);
        value = json_stringn(repaired, strlen(repaired));
    }
    json_dump_callback(value, append_piece, text, JSON_ENCODE_ANY);
    json_decref(value);
}

void json_put_raw(JsonWriter *writer, const char *key, const char *json)
{
    if (writer->after_value)
        text_puts(writer->text, ",");
    if (key) {
        append_quoted(writer->text, key);
        text_puts(writer->text, ":");
    }
    text_puts(writer->text, json);
    writer->after_value = true;
}

void json_begin_object(JsonWriter *writer, const char *key)
{
    json_put_raw(writer, key, "{");
    writer->after_value = false;
}

void json_end_object(JsonWriter *writer)
{
    text_puts(writer->text, "}");
    writer->after_value = true;
}

void json_begin_array(JsonWriter *writer, const char *key)
{
    json_put_raw(writer, key, "[");
    writer->after_value = false;
}

void json_end_array(JsonWriter *writer)
{
    text_puts(writer->text, "]");
    writer->after_value = true;
}

void json_put_string(JsonWriter *writer, const char *key, const char *value)
{
    json_put_raw(writer, key, value ? "" : "null");
    if (value)
        append_quoted(writer->text, value);
}

void json_put_number(JsonWriter *writer, const char *key, double value)
{
    NumberText number = number_text(value);
    json_put_raw(writer, key, isfinite(value) ? number.text : "null");
}

void json_put_float(JsonWriter *writer, const char *key, float value)
{
    NumberText number = float_text(value);
    json_put_raw(writer, key, isfinite(value) ? number.text : "null");
}

void json_put_integer(JsonWriter *writer, const char *key, int64_t value)
{
    json_put_raw(writer, key, "");
    text_printf(writer->text, "%" PRId64, value);
}

void json_put_bool(JsonWriter *writer, const char *key, bool value)
{
    json_put_raw(writer, key, value ? "true" : "false");
}

void json_put_value(JsonWriter *writer, const char *key, const Json *value)
{
    switch (value ? value->kind : JSON_NULL) {
    case JSON_NULL:
        json_put_raw(writer, key, "null");
        break;
    case JSON_TRUE:
    case JSON_FALSE:
        json_put_bool(writer, key, value->kind == JSON_TRUE);
        break;
    case JSON_INTEGER:
    case JSON_REAL:
        json_put_number(writer, key, value->number);
        break;
    case JSON_STRING:
        json_put_string(writer, key, value->string);
        break;
    case JSON_ARRAY:
    case JSON_OBJECT:
        (value->kind == JSON_ARRAY ? json_begin_array : json_begin_object)(writer, key);
        for (int i = 0; i < value->count; i++)
            json_put_value(writer, value->items[i].key, &value->items[i]);
        (value->kind == JSON_ARRAY ? json_end_array : json_end_object)(writer);
        break;
    }
}
