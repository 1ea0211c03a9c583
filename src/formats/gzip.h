/* Files that may be gzipped. */
#pragma once

#include "base/file.h"

/* Reads a file or a pipe to its end, inflating it if it is gzipped, and closes the descriptor. The
 * bytes are the caller's to change, have a NUL after them, and are in a mapped file if they do not
 * fit in memory. `name` is for messages. */
bool gzip_read(Arena *arena, int descriptor, const char *name, Bytes *bytes, Error *error);
