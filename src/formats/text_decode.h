/* Bytes in a stated encoding, as UTF-8. */
#pragma once

#include "base/file.h"

/* Gives text with no byte order mark and no NUL but the last. `encoding` is any name that iconv
 * knows, or NULL for UTF-8, which stays in `bytes`; a NUL must follow them. Messages name the file,
 * the line and the key data.encoding. */
bool text_decode(Arena *arena, const char *name, Bytes bytes, const char *encoding, char **text,
                 Error *error);
/* Cuts a text into lines, in place. They may end in any of the three ways. */
Names text_lines(Arena *arena, char *text);
