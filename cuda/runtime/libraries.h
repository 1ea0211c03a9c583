/* NVIDIA's libraries, each opened on first need, so that the binary starts on a machine without
 * them and a run pays for none that it does not use. They stay open until the process ends. */
#pragma once

#include "base/arena.h"
#include "runtime/functions.h"

#include <cublasLt.h>
#include <cuda.h>
#include <cudnn.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#if CUDA_VERSION < 12000 || CUDNN_MAJOR != 9
#error "the CUDA toolkit must be 12 or later, and cuDNN must be 9"
#endif

/* Many of the names are macros for a versioned one, which is then the member's name too. */
#define LIBRARY_MEMBER(name) __typeof__(name) *name;

/* Each starts as {0}. `version` is NULL until it is open. */
typedef struct {
    const char *version;
    int number; /* as CUDA_VERSION gives it */
    DRIVER_FUNCTIONS(LIBRARY_MEMBER)
} Driver;

typedef struct {
    const char *version;
    int *architectures; /* that it compiles for, oldest first */
    int architecture_count;
    int number; /* as CUDA_VERSION gives it */
    NVRTC_FUNCTIONS(LIBRARY_MEMBER)
} Nvrtc;

typedef struct {
    LINKER_FUNCTIONS(LIBRARY_MEMBER)
} Linker;

typedef struct {
    const char *version;
    int number; /* 130100 for 13.1.0 */
    CUBLAS_FUNCTIONS(LIBRARY_MEMBER)
} Cublas;

typedef struct {
    const char *version;
    int number; /* 91400 for 9.14.0 */
    CUDNN_FUNCTIONS(LIBRARY_MEMBER)
} Cudnn;

/* A function, and where in a table its address goes. */
typedef struct {
    const char *name;
    size_t offset;
} Symbol;

/* Fills `table`, or fails by asking for `package`. */
bool library_open(const char *file, const char *package, const Symbol *symbols, int count,
                  void *table, Error *error);
/* Each does nothing to a library that is open, and fails with what was found and what is needed. */
bool driver_open(Arena *arena, Driver *driver, Error *error);
bool nvrtc_open(Arena *arena, Nvrtc *nvrtc, Error *error);
bool linker_open(Arena *arena, Linker *linker, Error *error);
bool cublas_open(Arena *arena, Cublas *cublas, Error *error);
bool cudnn_open(Arena *arena, Cudnn *cudnn, Error *error);

/* True if the call succeeds; else fills `error`: DRIVER_TRY(driver, error, cuInit, 0). */
#define DRIVER_TRY(driver, error, function, ...)                                                   \
    driver_check(driver, (driver)->function(__VA_ARGS__), #function, error)
bool driver_check(const Driver *driver, CUresult result, const char *function, Error *error);
