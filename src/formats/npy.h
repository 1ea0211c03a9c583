/* NumPy's NPY files. */
#pragma once

#include "formats/array.h"

/* Reads every real numeric type in either byte order and either axis order. The array points into
 * `bytes` unless it had to be reordered. `name` is for messages. */
bool npy_parse(Arena *arena, const char *name, Bytes bytes, Array *array, Error *error);

/* Writes atomically. The type must not be bfloat16, which NumPy lacks. */
bool npy_write(const char *path, const Array *array, Error *error);
