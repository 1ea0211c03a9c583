/* Which samples of the training files are trained on, and which become `val`. */
#pragma once

#include "data/source.h"

typedef struct {
    Selection train, val;
    Marks train_marks, val_marks; /* from marks_take */
} Holdout;

/* Follows `holdout`, `folds` and `limit`, given the number of samples in each split. It needs the
 * rows of the labels, and no others. */
bool holdout_choose(const DataContext *cx, FieldLoads loads, const int64_t *counts,
                    Holdout *holdout);
/* Makes a field's training rows those that were chosen, and its `val` rows those held out. */
bool holdout_apply(const DataContext *cx, FieldLoad *load, Holdout holdout);
