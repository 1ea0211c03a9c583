/* The stages of a load, in order. Each hands plain values to the next, and knows no later one. */
#pragma once

#include "data/holdout.h"

/* From the sources that were found to each field's rows, and the number of rows in each split. */
bool stages_run(const DataContext *cx, Sources sources, FieldLoads *loads, int64_t *counts,
                Holdout *holdout);
