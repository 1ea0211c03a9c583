/* The headers that device code may include: all of cuda/kernels, and those of src that include
 * base/portable.h. They are built into the binary, so that it needs no files at run time. */
#pragma once

#include "base/arena.h"

/* Two lists of equal length, as NVRTC takes them. */
typedef struct {
    VEC(const char *) names, texts;
} DeviceHeaders;

DeviceHeaders device_headers(Arena *arena);
