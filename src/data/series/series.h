/* Loading a table as a time series.
 *
 * keys.c finds the columns of time and series, timeline.c makes evenly spaced steps of the rows,
 * and windows.c divides those among the splits. Each step is then encoded as a row of any table is,
 * and a sample is a view of consecutive steps: x is [lookback, channels] and y [horizon, targets].
 * The steps of y's array go back a look-back before `rows`, so a window's past is there too. */
#pragma once

#include "data/source.h"
#include "data/split.h"

bool series_load(const DataContext *cx, Sources sources, Fields *fields, Split splits[SPLIT_COUNT]);
/* For `predict`: every look-back in one table. */
bool series_load_inputs(const DataContext *cx, Sources sources, Samples *samples);
