/* From generated CUDA to machine code. Needs no GPU, and may run on several threads at once. */
#pragma once

#include "base/file.h"
#include "libraries.h"

/* Takes the cubin from the cache if it is there, and else puts it there. */
bool jit_compile(Arena *arena, const Nvrtc *nvrtc, const char *source, int architecture,
                 Bytes *cubin, Error *error);
