/* What a published model's folder says of its texts, in the settings of transformers and of
 * sentence-transformers. */
#pragma once

#include "hub/model.h"

typedef struct {
    int64_t length;         /* the most tokens that it was meant for */
    const Json *end_tokens; /* the id that ends a text, a list of them, or NULL */
} TextInput;

bool hub_text_input(const HubModel *model, TextInput *input, Error *error);

typedef enum { POOL_NONE, POOL_MEAN, POOL_FIRST, POOL_LAST, POOL_MAX } Pooling;

/* How the vectors of a text's tokens become one. */
typedef struct {
    Pooling pooling;
    bool unit_length; /* the result is normalised */
} SentenceEmbedding;

bool hub_sentence_embedding(const HubModel *model, SentenceEmbedding *embedding, Error *error);
