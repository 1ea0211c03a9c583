/* A product that is handed to a library, in plain numbers. The host describes it to the library,
 * and the kernels in library.cuh take it as an argument. */
#pragma once

#include "base/portable.h"

enum { LIBRARY_THREADS = 256 }; /* in a block of those kernels */

/* One matrix, or a batch of them. Strides count elements. */
typedef struct {
    bool is_bf16;         /* else fp32 */
    bool transposed;      /* it lies column by column, not row by row */
    int64_t pitch;        /* from one row to the next; if transposed, from one column */
    int64_t batch_stride; /* 0 for an operand that the whole batch shares */
} Matrix;

/* result [rows, columns] = left [rows, terms] x right [terms, columns], `batches` times. The result
 * is not transposed. */
typedef struct {
    int64_t batches, rows, columns, terms;
    Matrix left, right, result;
    bool adds_bias; /* a number for each column, of the result's type */
    bool rectifies; /* then applies relu, which must keep NaN */
} MatmulProblem;

/* The height or the width of a convolution: the extents of x, y and the filter, and the window. */
typedef struct {
    int input, output, taps;
    int stride, padding, dilation;
} ConvAxis;

/* x is [samples, height, width, inputs], y is [samples, height, width, outputs], and the filter w
 * is [outputs, taps, taps, inputs / groups]. None has gaps. */
typedef struct {
    int samples, inputs, outputs, groups;
    ConvAxis height, width;
    bool is_bf16[3]; /* the two operands, and the result */
} ConvProblem;

typedef enum {
    PROBLEM_MATMUL,           /* (left, right) */
    PROBLEM_CONV,             /* (x, w) gives y */
    PROBLEM_CONV_GRAD_INPUT,  /* (dy, w) gives dx */
    PROBLEM_CONV_GRAD_WEIGHT, /* (x, dy) gives dw */
} ProblemKind;

typedef struct {
    ProblemKind kind;
    union {
        MatmulProblem matmul;
        ConvProblem conv;
    };
} Problem;

PORTABLE int64_t matrix_offset(const Matrix *matrix, int64_t batch, int64_t row, int64_t column)
{
    return batch * matrix->batch_stride +
           (matrix->transposed ? column * matrix->pitch + row : row * matrix->pitch + column);
}

typedef union {
    float value;
    uint32_t bits;
} FloatBits;

/* The nearest finite or infinite bf16, with ties to even. A NaN stays one. */
PORTABLE float element_round(float value)
{
    FloatBits number = {value};
    number.bits += 0x7fff + (number.bits >> 16 & 1);
    number.bits &= 0xffff0000;
    return value == value ? number.value : value;
}

PORTABLE float element_load(const void *array, bool is_bf16, int64_t index)
{
    if (!is_bf16)
        return ((const float *)array)[index];
    FloatBits number;
    number.bits = (uint32_t)((const uint16_t *)array)[index] << 16;
    return number.value;
}

PORTABLE void element_store(void *array, bool is_bf16, int64_t index, float value)
{
    FloatBits rounded = {element_round(value)};
    if (is_bf16)
        ((uint16_t *)array)[index] = (uint16_t)(rounded.bits >> 16);
    else
        ((float *)array)[index] = value;
}
