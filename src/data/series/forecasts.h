/* Telling the user which series and which times each of `predict`'s answers is for. */
#pragma once

#include "data/series/columns.h"
#include "data/series/windows.h"

/* Sets the ids, the positions and the `forecasts` of samples that are the windows of `stretch`.
 * `forecasts.beyond` must be set already. */
void forecasts_name(const DataContext *cx, const SeriesTable *table, const Timing *timing,
                    const Stretch *stretch, Samples *samples);
