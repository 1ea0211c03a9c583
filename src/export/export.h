/* A trained model in the forms that other tools read. `state` is the program's flat array. Files
 * are written atomically. */
#pragma once

#include "data/spec.h"
#include "program/program.h"

typedef struct {
    const char *name, *version; /* of the run, and of nntrain */
    const Program *program;
    const DataSpec *data;
    const float *state;
} Export;

/* The model's tensors alone, with PyTorch's names and layouts. */
bool export_safetensors(Arena *arena, const Export *export, const char *path, Error *error);
/* One output, as a function of the fields as a user's files have them. docs/results.md describes
 * the inputs and the metadata. */
bool export_onnx(Arena *arena, const Export *export, const Prediction *prediction, const char *path,
                 Error *error);
