/* Cross-validation: dividing the training samples into folds, one of which becomes `val`. */
#pragma once

#include "data/source.h"

/* Sets each of `count` samples' fold, from 0. Samples that agree in `groups` share a fold. As far
 * as that allows, each fold gets an equal share of each class of `labels`. Either may be NULL. The
 * folds depend on nothing but the data and their number. */
bool folds_assign(const DataContext *cx, int64_t count, const FieldLoad *labels,
                  const double *groups, int *folds);
