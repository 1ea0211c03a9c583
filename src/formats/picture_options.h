/* How a picture's file is to be read. */
#pragma once

#include <stdbool.h>

/* {0} gives the picture as a viewer shows it: upright, with any alpha laid over white, at its own
 * depth. Of several frames or pages, the first is read. */
typedef struct {
    /* If not 0, a large JPEG may come out smaller, which is much quicker, but with no side shorter
     * than this. */
    int least_side;
    bool bytes; /* 16 bits become 8 */
    /* For a mask, whose values are labels: a palette's indices stay indices, 1, 2 and 4 bits are
     * not scaled up, and alpha is ignored. */
    bool labels;
    bool png_as_stored; /* a PNG's Exif orientation is ignored */
} PictureOptions;
