/* Single characters of UTF-8. */
#pragma once

#include <stdint.h>

enum { UTF8_MOST_BYTES = 4 };

/* Reads the character that starts a NUL-terminated text. Returns its length, or 0 if it is
 * malformed. */
int utf8_read(const char *text, uint32_t *character);
int utf8_length(const char *text);
/* Writes at most UTF8_MOST_BYTES, with no NUL after them, and returns how many. */
int utf8_write(char *out, uint32_t character);
