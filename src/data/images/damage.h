/* Image files that cannot be read. */
#pragma once

#include "data/source.h"

/* With `damaged: drop`, leaves out every sample that has such a file, and names the files. Needs
 * each source's `first`. */
bool damage_drop(const DataContext *cx, FieldLoads loads);
/* After a pass has failed on one, looks for the others, and makes the error name them all. */
void damage_explain(const DataContext *cx, FieldLoads loads);
