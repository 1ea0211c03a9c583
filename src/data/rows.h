/* From a field's sources to its rows in each split. */
#pragma once

#include "data/loader.h"

/* Describes the field, all but its statistics, unless it is trained. Where one source already has
 * the right layout, its memory becomes the rows with no copy. */
bool rows_make(Loader *loader, FieldLoad *load);
