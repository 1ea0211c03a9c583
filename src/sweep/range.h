/* The ranges of a random search: log(1e-5..1e-1) and uniform(0..0.5). */
#pragma once

#include "base/arena.h"

typedef enum { RANGE_NONE, RANGE_UNIFORM, RANGE_LOG } RangeKind;

typedef struct {
    RangeKind kind;
    double low, high;
    bool is_whole; /* the key takes only whole numbers; the caller finds that out */
} Range;

/* A value that is not written as a range gives RANGE_NONE. `key` is for messages. */
bool range_parse(const char *key, const char *value, Range *range, Error *error);
/* The value that lies `share` of the way along, above 0 and below 1. It has about four significant
 * digits, since it names a folder. */
const char *range_value(Arena *arena, Range range, double share);
