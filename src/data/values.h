/* From the arrays and images of a field that is not categorical to its rows. */
#pragma once

#include "data/source.h"

/* Describes the field's shape and storage, unless it is trained, and sets its rows. */
bool values_encode(const DataContext *cx, FieldLoad *load);
