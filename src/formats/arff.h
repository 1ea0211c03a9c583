/* Weka's ARFF, in which OpenML and much of the UCI repository publish their tables. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

bool arff_is_text(const char *text);
/* Whether some row lists only its values that are not 0, as {1 x, 4 2.5} does. */
bool arff_is_sparse(const char *text);
/* The same table as CSV, with its attributes' names as the header. Each row keeps its line. */
char *arff_to_csv(Arena *arena, const char *text);
