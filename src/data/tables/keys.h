/* Columns that say which row is which: the one to hold out by, and the id for `predict`. */
#pragma once

#include "data/source.h"

/* A number for each sample of the training split: equal within a `holdout_group`, or the time for
 * `holdout_time`. NULL if the config has neither. */
bool keys_for_holdout(const DataContext *cx, FieldLoads loads, const double **keys);

/* The cell of each sample in the id column of a field's tables, and that column's name, in the
 * caller's arena. NULL unless every source has one. */
const char *const *keys_ids(const DataContext *cx, const FieldLoad *load, const char **name);
