/* Many small pictures as one. */
#pragma once

#include "formats/image.h"

typedef struct {
    int64_t count;
    int height, width,
        channels;        /* three channels are RGB; of any other number, the first is grey */
    const float *values; /* [count, height, width, channels] */
    /* The values drawn as black and white. If they are equal, the least and greatest are. */
    double black, white;
    int columns;                 /* 0 for a grid that is about square */
    int zoom;                    /* the side of each pixel; 0 for 1 */
    const char *const *captions; /* one under each picture, or NULL */
} Grid;

/* Needs at least one picture. Write the result with png_save or png_encode. */
bool grid_draw(Arena *arena, const Grid *grid, Image *image, Error *error);
