/* The axes of charts. */
#pragma once

#include "base/text.h"

#include <stdbool.h>

enum { SCALE_MOST_TICKS = 12 };

typedef struct {
    double low, high; /* logarithms, on such an axis */
    bool is_logarithmic;
} Scale;

/* A linear one that shows both values with a margin, even if they are equal. */
Scale scale_around(double low, double high);
/* From 0 at the low end to 1 at the high. */
double scale_place(Scale scale, double value);
/* Round values within the scale. Returns how many. */
int scale_ticks(Scale scale, double least_gap, double ticks[SCALE_MOST_TICKS]);
/* Short, but with the digits that tell it from the next tick. */
const char *scale_tick_text(Arena *arena, Scale scale, double value);

/* Where a plot lies in its picture. */
typedef struct {
    int left, top, width, height;
} Frame;

/* The vertical axis: a rule across the plot at each tick, with its value to the left. */
void scale_put_rules(Text *page, Scale scale, Frame frame);
