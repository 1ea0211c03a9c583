/* Bringing a picture to another size without stretching it, as published models' pictures were. */
#pragma once

#include "formats/raster.h"

/* {0} is raster_convert's way. */
typedef struct {
    /* If not 0, the picture is resized, keeping its aspect, to have this for its shorter side, and
     * its centre is cut out. It is made larger still if that would not fill the frame. */
    int shorter_side;
    bool is_bicubic;
} Framing;

/* Along the rows and the columns: the size that the whole picture is resized to, and where in that
 * the frame starts. */
typedef struct {
    int64_t resized[2], start[2];
} Placement;

Placement framing_place(Framing framing, Raster from, Raster to);
/* raster_convert, with torchvision's Resize and CenterCrop. `name` is for messages. */
bool framing_convert(const char *name, Framing framing, Raster from, Raster to, Error *error);
