/* The product of two large matrices, on the calling thread. */
#pragma once

#include "backend/cpu/simd.h"

/* Row-major, with rows `stride` floats apart. */
typedef struct {
    const float *at;
    int64_t stride;
    bool transposed;
} Matrix;

/* c [rows, columns] = a [rows, terms] times b [terms, columns], each after its transposition. */
typedef struct {
    int64_t rows, columns, terms;
    Matrix a, b;
    float *c;
    int64_t c_stride;
} Gemm;

enum { GEMM_WORKSPACE_FLOATS = 64 << 10 };

void gemm(const Simd *simd, const Gemm *product, float *workspace);
