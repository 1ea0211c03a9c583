/* Colour jitter. */
#pragma once

#include "model/lowering.h"

typedef struct {
    double brightness, contrast, saturation, hue;
} JitterOptions;

/* For an image of one or three channels, whose values run from 0 to 1. */
Value colours_jitter(Lowering *lw, const JitterOptions *options, Value x);
