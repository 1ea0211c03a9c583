/* The draft for a time series: its windows, and its recipe. */
#pragma once

#include "draft/reading.h"

/* Settings with which any series loads, as windows of one step and the next. */
Settings forecast_probe(Arena *arena);
/* Given such a load, chooses the look-back and the holdout, adds them to the recipe, and loads the
 * data again with them. */
bool forecast_choose_windows(Reading *reading, Recipe *recipe, Error *error);

void recipe_for_forecasts(const Task *task, int64_t samples, Recipe *recipe);
