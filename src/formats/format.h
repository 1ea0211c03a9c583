/* Telling what a file is from its content, since names lie. */
#pragma once

#include "base/file.h"
#include "base/json.h"

typedef enum {
    FORMAT_OTHER, /* none that can be read; format_refuse may still know what it is */
    FORMAT_GZIP,
    FORMAT_IDX,
    FORMAT_NPY,
    FORMAT_ZIP,
    FORMAT_CIFAR,
    FORMAT_SAFETENSORS,
    FORMAT_TEXT,
    FORMAT_PNG, /* the first of the pictures */
    FORMAT_JPEG,
    FORMAT_BMP,
    FORMAT_GIF,
    FORMAT_TIFF,
    FORMAT_WEBP,
    FORMAT_PNM,
} Format;

Format format_of(Bytes bytes);

static inline bool format_is_picture(Format format)
{
    return format >= FORMAT_PNG;
}

/* Fills `error` for a file that is not `wanted` ("an image"), and is false. The message says what
 * the file is instead (empty, an HTML page, a Git LFS pointer, a pickle) and what to do. */
bool format_refuse(const char *name, Bytes bytes, const char *wanted, Error *error);

/* json_parse for a file's bytes, with format_refuse's message if they are something else. */
bool format_parse_json(Arena *arena, const char *name, Bytes bytes, const Json **json,
                       Error *error);

/* Reads a whole file or pipe, inflated if it is gzipped. Text is the caller's to change, and has a
 * NUL after it. Any other file that does not fit in memory is mapped, perhaps only for reading: see
 * storage_writable. */
bool format_read(Arena *arena, const char *path, Bytes *bytes, Error *error);
