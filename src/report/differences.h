/* What differs between the configs of several settings. */
#pragma once

#include "config/resolved.h"
#include "report/records.h"

typedef struct {
    ConfigChanges keys; /* each that differs anywhere, with the first one's value as `before` */
    ConfigChanges *of_setting; /* for each, how it differs from the first */
} Differences;

bool differences_find(Arena *arena, const Records *records, Differences *found, Error *error);
/* A setting's value of one of the keys, or NULL if it has none. One may differ in a whole list
 * where another differs in one item of it; `instead` is then the key that has this one's value, and
 * otherwise NULL. */
const char *differences_value(const Differences *differences, const ConfigChange *key, int setting,
                              const char **instead);
