#pragma once

#include <stdint.h>

/* Into rising order. None may be NaN. */
void numbers_sort(double *numbers, int64_t count);
