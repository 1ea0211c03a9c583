/* Text as the classes of a field, and back. Field.tokens says how. */
#pragma once

#include "base/file.h"
#include "base/text.h"
#include "data/field.h"
#include "formats/tokenizer/types.h"

/* Appends the ids of a text. Unless the tokens are bytes, it must be UTF-8. `name` is for messages:
 * a file, or "the prompt". */
bool tokens_encode(Arena *arena, const Field *field, const char *name, Bytes text, TokenIds *ids,
                   Error *error);
/* Appends the bytes that a token stands for, which may be only part of a character. */
void tokens_decode(const Field *field, int32_t id, Text *text);
/* The token that ends a text, or -1 if there is none. */
int32_t tokens_end(const Field *field);

/* Chooses the narrowest rows that hold the field's classes. */
void tokens_choose_storage(Field *field);
/* Writes element `index` of such rows. */
void tokens_store(const Field *field, void *rows, int64_t index, int32_t id);
