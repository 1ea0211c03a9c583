/* The draft for a table with free text. */
#pragma once

#include "draft/reading.h"

/* Given a load whose x leaves its free text out, makes a field `text` of the columns that are
 * prose, and not names or addresses. It adds that to the recipe, and loads the data again. */
bool texts_find_prose(Reading *reading, Recipe *recipe, Error *error);

/* For a task whose x is tokens, or that has a `text` beside it. */
void recipe_for_texts(const Task *task, int64_t samples, Recipe *recipe);
