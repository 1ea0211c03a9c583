/* The draft for a text whose next token is to be learned. */
#pragma once

#include "draft/reading.h"
#include "train/event.h"

/* Whether the request is for running text or token files, and not for a table. */
bool corpus_is_asked_for(Arena *arena, const DraftRequest *request);
/* Appends the config, but for its first line. */
bool corpus_draft(Reading *reading, EventSink sink, Text *text, Error *error);
