/* From generated CUDA to machine code. Needs no GPU, and may run on several threads at once. */
#pragma once

#include "base/file.h"
#include "runtime/libraries.h"

typedef VEC(const char *) Sources;

/* Several sources are compiled apart and linked. */
typedef struct {
    Sources sources;
    Bytes cubin;
} JitModule;

/* Fills in each cubin: from the cache, or else by compiling on all cores, and then into the cache.
 */
bool jit_build(Arena *arena, const Nvrtc *nvrtc, int architecture, JitModule *modules, int count,
               Error *error);
