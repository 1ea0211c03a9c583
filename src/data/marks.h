/* A mark is a hash of one sample, by which it is known again in data that has changed round it. It
 * is of a table's cells and a class's name, since their encodings depend on the other rows. Runs
 * store marks, so the way in which they are made must not change. */
#pragma once

#include "data/holdout.h"

/* With `marks_train`, marks up to MOST_MARKS samples of each part; with `marks_all_val`, all that
 * are held out. The rows must be encoded, and not yet divided. */
void marks_take(const DataContext *cx, FieldLoads loads, Holdout *holdout);
