/* Cross-validation: dividing the training samples into folds, one of which becomes `val`. */
#pragma once

#include "data/source.h"

/* Sets each of `count` samples' fold, from 0. With `groups`, samples that agree in it share a fold.
 * Otherwise each fold gets an equal share of each class of `labels`, which may be NULL. The folds
 * depend on nothing but the data and their number. */
bool folds_assign(const DataContext *cx, int64_t count, const FieldLoad *labels,
                  const double *groups, int *folds);
