/* Turning the cells of chosen columns into numbers, labels or paths. */
#pragma once

#include "data/loader.h"

typedef VEC(int) Columns;

typedef struct {
    Source *source;
    const int *columns; /* in its table, for each of the field's columns */
} TablePart;

typedef VEC(TablePart) TableParts;

/* Converts all the tables of a field. Unless it is trained, this decides which columns hold words:
 * those of an input become one-hot, and those of y make it categorical. */
bool cells_convert(Loader *loader, FieldLoad *load, TableParts parts);
/* The paths are relative to the table's folder. */
bool cells_to_paths(Loader *loader, Source *source, int column);
