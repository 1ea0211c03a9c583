/* Reading and changing the JSON files in which a published model keeps its settings. Each call
 * takes NULL for a file or a value that is not there. */
#pragma once

#include "base/json.h"

/* A value by its dotted path; NULL if it is absent or null. */
const Json *settings_get(Arena *arena, const Json *settings, const char *path);
/* A copy of an object with one member set, or removed if `value` is NULL. */
const Json *settings_with(Arena *arena, const Json *object, const char *key, const Json *value);

typedef struct {
    const char *key;
    const Json *value;
} Change;

/* The same for several members. */
const Json *settings_changed(Arena *arena, const Json *object, const Change *changes, int count);
/* A value as one line of JSON. */
const char *settings_text(Arena *arena, const Json *value);

/* Values for settings_with, which copies them. */
#define SETTING_NUMBER(value) (&(Json){JSON_NUMBER, .number = (double)(value)})
#define SETTING_STRING(value) (&(Json){JSON_STRING, .string = (value)})
#define SETTING_BOOL(value) (&(Json){.kind = (value) ? JSON_TRUE : JSON_FALSE})
#define SETTING_LIST(list, length) (&(Json){JSON_ARRAY, (int)(length), .items = (list)})
