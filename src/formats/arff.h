/* Weka's ARFF, in which OpenML and much of the UCI repository publish their tables. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

bool arff_is_text(const char *text);
/* The same table as CSV, with its attributes' names as the header. Each row keeps its line. */
char *arff_to_csv(Arena *arena, const char *text);
