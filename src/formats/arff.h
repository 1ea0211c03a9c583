/* Weka's ARFF, in which OpenML and much of the UCI repository publish their tables. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

bool arff_is_text(const char *text);
/* Replaces the text by the same table as CSV, with its attributes' names as the header. Each row
 * keeps its line. A sparse row, such as {1 x, 4 2.5}, is refused. `name` is for that message. */
bool arff_to_csv(Arena *arena, const char *name, char **text, Error *error);
