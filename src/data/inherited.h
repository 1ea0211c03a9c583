/* The weights of an earlier run expect a table's columns as that run filled and standardised them.
 * Each of these gives a field that run's numbers, or is false if that run had other columns. */
#pragma once

#include "data/context.h"

bool inherited_fills(const DataContext *cx, Field *field);
bool inherited_statistics(const DataContext *cx, Field *field);
