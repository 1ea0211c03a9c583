/* The wire format of Protocol Buffers, which ONNX and TensorBoard files are in. A message is a
 * Text, and each call appends one field. A repeated field is simply put several times. */
#pragma once

#include "base/text.h"

#include <stdint.h>

/* For int32, int64, bool and enum fields. */
void proto_integer(Text *message, int field, int64_t value);
void proto_float(Text *message, int field, float value);
void proto_double(Text *message, int field, double value);
void proto_bytes(Text *message, int field, const void *bytes, size_t size);
void proto_string(Text *message, int field, const char *string);
void proto_message(Text *message, int field, const Text *inner);
/* Begins a field of `size` bytes, which the caller supplies, so that large ones need no copy. */
void proto_begin(Text *message, int field, size_t size);
