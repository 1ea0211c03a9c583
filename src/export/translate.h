/* An inference graph as ONNX nodes, op by op, so that no layer needs an exporter of its own. */
#pragma once

#include "formats/onnx.h"
#include "ir/graph.h"

typedef struct {
    const Graph *graph;
    const float *state;
    const char *const *columns; /* for each that the graph reads, its value: floats, batch first */
    const char *batch_size;     /* a value of one int64 */
} OnnxSources;

/* Adds the nodes of the graph's one output, and names the value that holds it. */
bool translate_to_onnx(OnnxModel *model, OnnxSources sources, const char **output, Error *error);
