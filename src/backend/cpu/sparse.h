/* Matrix products that skip the zeros of their left operand. What comes out of a relu is mostly
 * zeros, and so is the gradient that comes back through a relu or a max pool. */
#pragma once

#include "backend/cpu/simd.h"

/* The terms taken at a time: so many rows of a block of `b` stay in the first-level cache. */
enum { SPARSE_TERMS = 112 };

/* Item i lies `table[i]` floats along, or with no table `i * stride`. */
typedef struct {
    int64_t stride;
    const int64_t *table;
} Spacing;

/* c [rows, segments, columns] = a [rows, terms] times b [terms, segments, columns].
 *
 * One of a's strides is 1. Columns are contiguous, and fill at least one vector. The offsets of b's
 * terms fit 32 bits. */
typedef struct {
    int64_t rows, terms, segments, columns;
    const float *a, *b;
    float *c;
    int64_t a_row_stride, a_term_stride, b_segment_stride, c_segment_stride;
    Spacing b_terms, c_rows;
    bool accumulate;
} SparseProduct;

void sparse_multiply(const Simd *simd, const SparseProduct *product);

/* The share of the values that are not zero, judged from a fixed few hundred of them. */
double sparse_density(const float *values, int64_t count);
