/* An output's values as a grid of pictures, for `predict` and the sample callback. */
#pragma once

#include "formats/image.h"
#include "program/program.h"

/* Whether a sample of the output is [height, width] or [height, width, channels]. */
bool prediction_is_picture(const Prediction *prediction);
/* The least value is black and the greatest white. With 0 `columns` the grid is about square. */
bool prediction_draw(Arena *arena, const Prediction *prediction, const float *values, int64_t rows,
                     int columns, Image *image, Error *error);
