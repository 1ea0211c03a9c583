/* A recurrence as ONNX's own LSTM or GRU, which runtimes have fast kernels for. */
#pragma once

#include "formats/onnx.h"
#include "ir/recurrence.h"

/* Values of the model, with the shapes that the IR gives them. */
typedef struct {
    const char *x, *input_weights, *recurrent_weights, *biases, *length;
} OnnxRecurrence;

const char *recurrence_to_onnx(OnnxModel *model, const Recurrence *r, OnnxRecurrence in);
