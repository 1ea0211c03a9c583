/* From generated CUDA to machine code. Building needs no GPU, and may run on several threads at
 * once. */
#pragma once

#include "base/file.h"
#include "runtime/libraries.h"

typedef VEC(const char *) Sources;

/* Several sources are compiled apart and linked. */
typedef struct {
    Sources sources;
    /* A thread's limit, if the sources are linked. Their functions then have no launch bounds. */
    int registers;
    Bytes image; /* a cubin; or with `is_ptx`, each source's PTX and a NUL after it */
    bool is_ptx;
} JitModule;

/* The newest architecture that NVRTC knows and that is no newer than the one given. */
int jit_nearest_architecture(const Nvrtc *nvrtc, int architecture);

/* Fills in each image: from the cache, or else by compiling on all cores, and then into the cache.
 * An architecture that NVRTC does not know gets PTX for the nearest, which the driver compiles. */
bool jit_build(Arena *arena, const Nvrtc *nvrtc, int architecture, JitModule *modules, int count,
               Error *error);

/* Loads a built module into the calling thread's context. */
bool jit_load(const Driver *cu, const JitModule *module, CUmodule *loaded, Error *error);
