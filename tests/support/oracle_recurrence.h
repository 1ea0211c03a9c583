/* The oracle's share of the ops of ir/recurrence.h, for one row. */
#pragma once

#include "ir/graph.h"

/* Adds one of the op's results, whose number is `result`, to `out`. */
void oracle_recurrence(const Node *node, const double *const *in, int result, double *out);
