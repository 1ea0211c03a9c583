/* Tracing samples back to the user's files, so that answers can name them. */
#pragma once

#include "data/source.h"
#include "data/split.h"

/* Sets the sources, positions and ids of `samples`, which are all that the files have of one
 * split. */
void origins_trace(const DataContext *cx, FieldLoads loads, SplitId split, Samples *samples);
