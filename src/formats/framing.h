/* Bringing a picture to another size without stretching it, as published models' pictures were. */
#pragma once

#include "formats/picture_options.h"
#include "formats/raster.h"

/* Along the rows and the columns: the size that the whole picture is resized to, and where in that
 * the frame starts. */
typedef struct {
    int64_t resized[2], start[2];
} Placement;

Placement framing_place(Framing framing, Raster from, Raster to);
/* raster_convert, with torchvision's Resize and CenterCrop. `name` is for messages. */
bool framing_convert(const char *name, Framing framing, Raster from, Raster to, Error *error);
