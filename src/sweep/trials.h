/* A sweep's trials. A setting is one choice of a value for each key: every combination in a grid,
 * or a random draw in a search. Each setting is repeated for every seed and fold, and each such
 * repeat is a trial. */
#pragma once

#include "base/file.h"
#include "base/json.h"
#include "sweep/range.h"

enum { TRIALS_MAX = 100000 };

#define FOLDS_KEY "data.folds"
#define FOLD_KEY "data.fold"

typedef struct {
    const char *key;
    Names values;
    Range range;
    bool is_drawn; /* `values` then has an item for each draw */
    bool varies;   /* it was given a range, or several values */
    bool repeats;  /* it is the seed or the fold */
    int stride;    /* trials from one value to the next; the last axis changes fastest */
} Axis;

typedef struct {
    VEC(Axis) axes; /* with those that have only one value */
    int count;
    int repeats; /* trials for each setting */
} Trials;

/* Reads KEY=A,B,C and KEY=RANGE arguments. Values are split at commas outside brackets and quotes.
 * `folds` is 0 for none. There are no trials until one of the next two calls. */
bool trials_parse(Arena *arena, Names arguments, int folds, Trials *trials, Error *error);
bool trials_make_grid(Trials *trials, Error *error);
/* Draws distinct settings: that many, or all that there are. More draws begin with the same ones,
 * and the draws of one key do not depend on the others. */
bool trials_draw(Arena *arena, Trials *trials, int draws, uint64_t seed, Error *error);

const char *trials_value(const Axis *axis, int trial);
Names trials_overrides(Arena *arena, const Trials *trials, int trial);
/* Whether the trial is the first of its setting; and given that one, repeat number `repeat`. */
bool trials_is_first(const Trials *trials, int trial);
int trials_repeat(const Trials *trials, int first, int repeat);
/* Its folder's name, such as "optimizer.lr=0.1,seed=2". Values that are added to the grid later
 * leave it as it is. */
const char *trials_name(Arena *arena, const Trials *trials, int trial);
/* The overrides as an object, with numbers as numbers. */
void trials_put(JsonWriter *json, const char *key, const Trials *trials, int trial);
