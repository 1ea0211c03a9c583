/* Inflating. The result is as file_read's: the caller's to change, aligned, with a NUL after it.
 * `name` is for messages. */
#pragma once

#include "base/file.h"

/* Joins all the members of a gzip file, and checks their checksums. */
bool gzip_inflate(Arena *arena, const char *name, Bytes packed, Bytes *bytes, Error *error);
/* A bare deflate stream, as in a zip archive, that should hold `size` bytes. */
bool deflate_inflate(Arena *arena, const char *name, Bytes packed, uint64_t size, Bytes *bytes,
                     Error *error);
