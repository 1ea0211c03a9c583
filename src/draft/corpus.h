/* The draft for a text whose next token is to be learned. */
#pragma once

#include "draft/reading.h"
#include "train/event.h"

/* Appends the config, but for its first line. */
bool corpus_draft(Reading *reading, EventSink sink, Text *text, Error *error);
