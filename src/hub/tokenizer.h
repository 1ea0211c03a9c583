/* The tokenizer of a published model's folder. */
#pragma once

#include "formats/tokenizer/tokenizer.h"

#define HUB_TOKENIZER "tokenizer.json"
#define HUB_TOKENIZER_SETTINGS "tokenizer_config.json"

/* A tokenizer.json is taken as it is. A folder is read as transformers reads it: its settings
 * override that file, or older lists of tokens stand in for it. */
bool hub_read_tokenizer(Arena *arena, const char *path, const Tokenizer **tokenizer, Error *error);
