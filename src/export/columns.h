/* The part of a table's encoding that an ONNX model does itself: bins, and flags for empty cells.
 * Its caller then gives each number once, as the table has it. */
#pragma once

#include "data/field.h"
#include "formats/onnx.h"

bool columns_need_encoding(const Field *field);
/* Declares the field's input, and returns its encoding. `dim` is the batch axis and the field's
 * shape, of which the last axis is changed to the input's. */
const char *columns_add_input(OnnxModel *model, const Field *field, int64_t *dim);
