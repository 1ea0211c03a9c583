/* A sweep's grid: every combination of the values in its KEY=A,B,C arguments. */
#pragma once

#include "base/file.h"
#include "base/json.h"

enum { TRIALS_MAX = 100000 };

typedef struct {
    const char *key;
    Names values;
    int stride; /* trials from one value to the next; the last axis changes fastest */
} Axis;

typedef struct {
    VEC(Axis) axes; /* with those that have only one value */
    int count;
} Trials;

/* Values are split at commas outside brackets and quotes. */
bool trials_parse(Arena *arena, Names arguments, Trials *trials, Error *error);

const char *trials_value(const Axis *axis, int trial);
Names trials_overrides(Arena *arena, const Trials *trials, int trial);
/* Its folder's name, such as "optimizer.lr=0.1,seed=2". Values that are added to the grid later
 * leave it as it is. */
const char *trials_name(Arena *arena, const Trials *trials, int trial);
/* The overrides as an object, with numbers as numbers. */
void trials_put(JsonWriter *json, const char *key, const Trials *trials, int trial);
