/* Files of token ids: bare little-endian numbers, as nanoGPT writes them, or the same after the
 * header of llm.c. */
#pragma once

#include "formats/array.h"

/* The ids stay in `bytes`. Bare ones have 16 bits, unless `vocabulary` needs 32. */
bool token_file_parse(const char *name, Bytes bytes, int vocabulary, Array *ids, Error *error);
