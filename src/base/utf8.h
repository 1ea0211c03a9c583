/* NUL-terminated UTF-8. For case, categories and normal forms, include
 * <utf8proc.h>. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

/* Reads the character that starts a text. Returns its length, or 0 if it is malformed. */
int utf8_read(const char *text, uint32_t *character);
int utf8_length(const char *text);
/* How many of the first `size` bytes are whole characters. */
size_t utf8_valid_length(const char *text, size_t size);
/* A copy with U+FFFD for each byte that is not UTF-8, as in a file's name from an older system. */
const char *utf8_repair(Arena *arena, const char *text);
/* The same for so many bytes. A NUL among them is replaced too. */
const char *utf8_repair_bytes(Arena *arena, const char *text, size_t size);
/* Whether a character could steer a terminal, start a line or turn text round. */
bool utf8_is_control(uint32_t c);
/* The columns that a text takes in a terminal: two for a Chinese character, none for an accent. */
int utf8_width(const char *text);
