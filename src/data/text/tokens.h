/* Text as the classes of a field, and back. Field.tokens says how. */
#pragma once

#include "base/file.h"
#include "base/text.h"
#include "data/field.h"
#include "formats/tokenizer/tokenizer.h"

/* A UTF-8 text as it would be however it was saved: lines end in \n, and for characters each accent
 * is joined to its letter. The text may be changed in place. */
Bytes tokens_tidy(Arena *arena, Tokens tokens, char *text);
/* The size of a first piece of the text that can be encoded by itself: about `size`, or all. */
size_t tokens_cut(const Field *field, Bytes text, size_t size);
/* Appends the ids of a text. Unless the tokens are bytes, it must be UTF-8. `name` is for messages:
 * a file, or "the prompt". */
bool tokens_encode(Arena *arena, const Field *field, const char *name, Bytes text, TokenIds *ids,
                   Error *error);
/* Appends the bytes that a token stands for, which may be only part of a character. */
void tokens_decode(const Field *field, int32_t id, Text *text);
/* The first of the tokens that end a text, or -1 if there is none. */
int32_t tokens_end(const Field *field);
bool tokens_is_end(const Field *field, int32_t id);

/* Chooses the narrowest rows that hold the field's classes. */
void tokens_choose_storage(Field *field);
/* Writes element `index` of such rows. */
void tokens_store(const Field *field, void *rows, int64_t index, int32_t id);
