/* Runs NVRTC on one source. NVRTC parses only one source at a time in a process, and parsing is a
 * quarter of its work, so threads alone would keep just four cores busy. */
#pragma once

#include "base/file.h"
#include "runtime/libraries.h"

/* Compiles in another process of this program, and may be called on several threads at once. The
 * first option is the architecture. The image is PTX if that is a virtual one, and else a cubin. */
bool compiler_run(Arena *arena, const Nvrtc *nvrtc, const char *source, Names options, Bytes *image,
                  Error *error);
