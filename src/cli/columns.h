/* How the columns of a table were read, for `check`. */
#pragma once

#include "data/field.h"

/* A line for each column, and an empty one after them. Nothing if no field has columns. */
void columns_print(Arena *arena, Fields fields);
/* The same as the member "columns". */
void columns_put(JsonWriter *json, Fields fields);
