/* Building strings. */
#pragma once

#include "base/arena.h"

/* Starts as {.arena = arena}. May hold any bytes; a NUL always follows them. */
typedef struct {
    Arena *arena;
    char *bytes;
    size_t length, capacity;
} Text;

void text_append(Text *text, const void *bytes, size_t length);
void text_puts(Text *text, const char *string);
PRINTF_LIKE(2, 3) void text_printf(Text *text, const char *format, ...);
PRINTF_LIKE(2, 0) void text_vprintf(Text *text, const char *format, va_list args);
/* Valid until the next append; "" for an empty Text. */
const char *text_string(const Text *text);

/* "812 B", "66.2 KiB", "1.5 GiB". */
const char *text_byte_size(Arena *arena, double bytes);
/* "file:line:column: message", for a note that points at its cause as an error does. */
PRINTF_LIKE(3, 4) const char *text_at(Arena *arena, Position position, const char *format, ...);
