/* A first config for some data: `nntrain draft`.
 *
 * The data is loaded as training would load it. task.c tells from the target what is to be learned,
 * a recipe (recipe.h) chooses the model and the data's settings, and the result is text with
 * comments. */
#pragma once

#include "draft/request.h"
#include "train/event.h"

/* The sink hears what was guessed about the target, and of each input that gives it away. */
bool draft_make(Arena *arena, const DraftRequest *request, EventSink sink, const char **yaml,
                Error *error);

/* Whether a file's bytes are a draft that nobody has edited, which it is no loss to replace. */
bool draft_is_untouched(Bytes bytes);
