/* The draft for a text whose next token is to be learned. */
#pragma once

#include "draft/reading.h"
#include "train/event.h"

typedef struct {
    int64_t longest_window, most_held_out; /* in tokens */
    bool windows_overlap;
} CorpusLimits;

/* Sets the recipe's window, and its holdout if the text has no val split, and loads the text so.
 * `tokens` gets about how many the training text has. */
bool corpus_choose_windows(Reading *reading, const CorpusLimits *limits, Recipe *recipe,
                           int64_t *tokens, Error *error);
/* Appends the config, but for its first line. */
bool corpus_draft(Reading *reading, EventSink sink, Text *text, Error *error);
