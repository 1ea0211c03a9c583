/* What both the users of a tokenizer and its stages name. */
#pragma once

#include "base/json.h"

enum { TOKENIZER_MAX_SIZE = 1 << 20 };

typedef struct Tokenizer Tokenizer;
typedef VEC(int32_t) TokenIds;
