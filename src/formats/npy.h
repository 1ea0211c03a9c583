/* NumPy's NPY files. */
#pragma once

#include "formats/array.h"

/* Reads strings and every real numeric type, in either byte order and either axis order. Numbers
 * stay in `bytes` unless they had to be reordered. `name` is for messages. */
bool npy_parse(Arena *arena, const char *name, Bytes bytes, Array *array, Error *error);

/* All that comes before the elements of such a file. The array needs no data. Its type must be
 * numeric, and not bfloat16, which NumPy lacks. */
Bytes npy_header(Arena *arena, const Array *array);
