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
    /* For a mask, whose values are labels: alpha is ignored, indices stay indices, and 1, 2 and 4
     * bits are not scaled up. */
    bool labels;
    bool as_stored;     /* the orientation in its Exif data is ignored */
    bool png_as_stored; /* likewise, if it is a PNG */
} PictureOptions;

/* The last two round as Pillow does, between the two axes. The first is bilinear, and does not. */
typedef enum { INTERPOLATION_AUTO, INTERPOLATION_BILINEAR, INTERPOLATION_BICUBIC } Interpolation;

/* How a picture is brought to another size. {0} stretches it. */
typedef struct {
    /* If not 0, the picture is resized, keeping its aspect, to have this for its shorter side, and
     * its centre is cut out. It is made larger still if that would not fill the frame. */
    int shorter_side;
    Interpolation interpolation;
} Framing;
