/* Numbers as people read them. */
#pragma once

#include "base/file.h"

#include <stdint.h>

/* "16,938" */
const char *format_count(Arena *arena, int64_t count);
/* "812", "6.52M" */
const char *format_rough(Arena *arena, double number);
/* "19.5 us", "0.31 s", "4m 05s", "2h 10m" */
const char *format_duration(Arena *arena, double seconds);
/* "0.9901", "1.234e-05" */
const char *format_metric(Arena *arena, double value);
/* "a, b, c, d and 7 more" */
const char *format_names(Arena *arena, Names names);
