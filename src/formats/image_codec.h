/* The decoders behind image.h. With a NULL arena they only measure. */
#pragma once

#include "formats/image.h"

bool png_decode(Arena *arena, const char *name, Bytes bytes, Image *image, Error *error);
bool jpeg_decode(Arena *arena, const char *name, Bytes bytes, int least_side, Image *image,
                 Error *error);
