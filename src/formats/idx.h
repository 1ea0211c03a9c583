/* IDX, the format of MNIST. */
#pragma once

#include "formats/array.h"

bool idx_has_magic(Bytes bytes);
/* Whether idx_parse would succeed. */
bool idx_is_whole(Bytes bytes);
/* The array points into `bytes`. `name` is for messages. */
bool idx_parse(Arena *arena, const char *name, Bytes bytes, Array *array, Error *error);
