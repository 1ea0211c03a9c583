/* Folders from before tokenizer.json have lists of tokens: BERT's vocab.txt, or GPT-2's vocab.json
 * and merges.txt. */
#pragma once

#include "base/json.h"

/* Makes from those the tokenizer.json that transformers would. `settings` are those of
 * tokenizer_config.json, or NULL. */
bool token_lists_read(Arena *arena, const char *folder, const Json *settings,
                      const Json **tokenizer, Error *error);
