/* A text as a data set: x is a window of its tokens, and y the same window one token on. Both are
 * views of one array. */
#pragma once

#include "data/context.h"
#include "data/dataset.h"

/* `root` is data.path or its fallback, and may be NULL. */
bool corpus_load(const DataContext *cx, const char *root, Dataset *dataset);
/* A train split of random tokens. */
bool corpus_invent(const DataContext *cx, Dataset *dataset);
/* For `predict`: cuts each field's files into windows that do not overlap. */
bool corpus_samples(const DataContext *cx, const DataInput *inputs, int count, Split *split);
