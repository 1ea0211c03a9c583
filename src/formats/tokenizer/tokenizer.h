/* The tokenizers of published models, read from tokenizer.json: byte-level BPE and WordPiece. They
 * give the ids that the `tokenizers` package gives. A setting that we lack is refused by name. */
#pragma once

#include "formats/tokenizer/types.h"

/* The tokenizer lives in the arena, and keeps pointers into `json`. It never changes afterwards, so
 * any number of threads may use it. */
bool tokenizer_from_json(Arena *arena, const Json *json, const Tokenizer **tokenizer, Error *error);
bool tokenizer_read(Arena *arena, const char *path, const Tokenizer **tokenizer, Error *error);
/* What it was made from, for a checkpoint to carry. */
const Json *tokenizer_json(const Tokenizer *tokenizer);
/* One more than the largest id. */
int tokenizer_size(const Tokenizer *tokenizer);

/* Appends the ids of some UTF-8 to `ids`, which grows in the arena. */
void tokenizer_encode(const Tokenizer *tokenizer, const char *text, size_t size, Arena *arena,
                      TokenIds *ids);
/* The same for a model's whole input, which gets the tokens that the model expects round it, such
 * as [CLS] and [SEP]. The text's end is cut off where there would be more than `most` in all. */
void tokenizer_encode_input(const Tokenizer *tokenizer, const char *text, size_t size, int64_t most,
                            Arena *arena, TokenIds *ids);
/* Appends a token's bytes, which may be only part of a character. A word of WordPiece's starts with
 * a space. An id without a token gives nothing. */
void tokenizer_decode(const Tokenizer *tokenizer, int32_t id, Text *text);
