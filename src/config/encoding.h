/* A config's bytes, however an editor saved them, as UTF-8 with "\n" line ends. */
#pragma once

#include "base/text.h"

/* U+FFFD, which stands for bytes that are not Unicode. Those are harmless in a comment. */
#define ENCODING_UNKNOWN "\xEF\xBF\xBD"

/* Appends to `text`. Fails if the bytes hold control characters, and so are not text at all. */
bool encoding_decode(const char *name, const void *bytes, size_t size, Text *text, Error *error);

/* Moves a position past one byte of UTF-8. */
void position_advance(Position *position, char byte);
