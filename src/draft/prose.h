/* Telling running text, whose next token is to be learned, from tables and other data. */
#pragma once

#include "draft/request.h"

/* `is_corpus` is whether the request is for running text or token files. Fails for texts in a
 * folder for each class, which are neither that nor any data that is read. */
bool prose_recognize(Arena *arena, const DraftRequest *request, bool *is_corpus, Error *error);
/* After a file could not be read as a table: if it may be running text, adds how to ask for that.
 * It is always false. */
bool prose_advise(Arena *arena, const DraftRequest *request, Error *error);
