/* The first pass, which is the same for every plan that is then tried for the target. */
#pragma once

#include "compile/target.h"
#include "ir/graph.h"

/* A copy of the graph, with each composite in the form that suits the target. NULL on failure. */
Graph *pass_rewrite(Arena *arena, const Graph *source, const Target *target, int batch_size,
                    Error *error);
