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
    bool b_is_packed;  /* b is one block, which the last call with this workspace left there */
    Prefetcher *ahead; /* what else to prefetch; may be NULL */
} Gemm;

enum { GEMM_WORKSPACE_FLOATS = 64 << 10 };

/* A transposed a is packed again for each block of b, so a block has few terms and many columns. */
enum { GEMM_TRANSPOSED_TERMS = 128 };

/* The most columns of b that are one block, if its terms are. */
int64_t gemm_block_columns(const Simd *simd, int64_t terms);

void gemm(const Simd *simd, const Gemm *product, float *workspace);
