#pragma once

#include "ir/graph.h"

/* Whether ir_rescale made y. */
bool is_rescaled(const Graph *g, Value y);
/* The max pool of such a y, with the rescaling moved after `pool`. */
Value rescale_after_pool(Graph *g, Value y, Window window, Value (*pool)(Graph *, Value, Window));
