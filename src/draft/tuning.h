/* The recipes that fine-tune a published model. Each takes one that published_prepare has begun,
 * and sets its `whole_model` and `whole_training`. */
#pragma once

#include "draft/published.h"
#include "draft/reading.h"

/* With a new head. `samples` will be trained on. */
bool tuning_for_task(const Published *published, const DraftRequest *request, const Task *task,
                     int64_t samples, Recipe *recipe, Error *error);
/* To go on predicting the next token, of the user's text. Appends the config, but for its first
 * line. */
bool tuning_for_corpus(const Published *published, Reading *reading, Recipe *recipe, Text *text,
                       Error *error);
