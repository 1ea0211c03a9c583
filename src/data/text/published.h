/* Text for a published model, whose tokenizer `data.tokenizer` names. */
#pragma once

#include "data/context.h"
#include "data/text/tokens.h"

/* Gives a field the config's tokenizer, and its classes. */
bool published_tokens_take(const DataContext *cx, Field *field);
/* Replaces `ids` with one whole input of the model: at least one token, and at most `most`. Returns
 * whether the text had to be cut. */
bool published_tokens_of(Arena *arena, const Field *field, const char *text, int64_t most,
                         TokenIds *ids);

/* Whether the inputs of `predict` are for published_samples, and are not tables. */
bool published_takes(const DataContext *cx, const DataInput *inputs, int count);
/* A sample of x from each line of a text file, and from each row of an array of ids. */
bool published_samples(const DataContext *cx, const DataInput *inputs, int count, Split *split);
