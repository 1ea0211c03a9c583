/* Telling what a file is from its content, since names lie. */
#pragma once

#include "base/file.h"

typedef enum {
    FORMAT_OTHER, /* none that can be read; format_refuse may still know what it is */
    FORMAT_GZIP,
    FORMAT_IDX,
    FORMAT_NPY,
    FORMAT_ZIP,
    FORMAT_CIFAR,
    FORMAT_PNG,
    FORMAT_JPEG,
    FORMAT_SAFETENSORS,
    FORMAT_TEXT,
} Format;

Format format_of(Bytes bytes);

/* Fills `error` for a file that is not `wanted` ("an image"), and is false. The message says what
 * the file is instead (empty, an HTML page, a Git LFS pointer, a pickle) and what to do. */
bool format_refuse(const char *name, Bytes bytes, const char *wanted, Error *error);

/* Reads a whole file or pipe, inflated if it is gzipped. A NUL follows the bytes. */
bool format_read(Arena *arena, const char *path, Bytes *bytes, Error *error);
