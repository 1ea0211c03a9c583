/* A text as a data set: x is a window of its tokens, and y the same window one token on. Both are
 * views of one array. */
#pragma once

#include "data/source.h"

/* `root` is data.path or its fallback, and may be NULL. What is read is added to `paths`. */
bool corpus_load(const DataContext *cx, const char *root, Fields *fields, Split splits[SPLIT_COUNT],
                 Names *paths);
/* A train split of random tokens. */
bool corpus_invent(const DataContext *cx, Fields *fields, Split *train);
/* For `predict`: cuts each field's files into windows that do not overlap. */
bool corpus_samples(const DataContext *cx, Sources sources, Split *split);
