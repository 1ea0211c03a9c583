/* The inner loops, compiled once for each instruction set and chosen when the program runs. */
#pragma once

#include "ir/op.h"

#include <stdint.h>

/* The floats in the widest vector. Loops work on whole vectors, so that no result depends on where
 * in a tile it falls, and may read this many floats past the end of an input. */
enum { SIMD_BLOCK = 16 };

/* `step` is SIMD_BLOCK, or 0 for a value that is one block, repeated. */
typedef struct {
    const float *at;
    int64_t step;
} Operand;

/* A scalar op of values[args[0]] and so on. Writes whole blocks; `out` is none of the operands. */
typedef void MapLoop(float *out, const Operand *values, const int *args, int count);

/* An Index as a table: element e is at offsets[e / length] + e % length * step. */
typedef struct {
    int32_t length, step;
    const int32_t *offsets;
} IndexTable;

/* Elements `first` to `first + width - 1` of each of `rows` rows, with no gap between rows. */
typedef struct {
    int row, rows;
    int32_t first, width;
} Tile;

/* totals[j] takes in values[i * stride + j], for each i < count and j < width. */
typedef void FoldLoop(float *totals, const float *values, int64_t count, int64_t width,
                      int64_t stride);

/* c[c_rows[i] + j] = the sum over k of a[a_rows[i] + a_terms[k]] * b[k * b_stride + j]
 *
 * With `a` read through two tables, a convolution needs no unrolled copy of its image. */
typedef struct {
    const float *a, *b;
    float *c;
    const int64_t *a_rows, *a_terms, *c_rows;
    int64_t b_stride;
    int64_t rows, terms;
    int columns; /* at most Simd.panel */
    bool accumulate;
} Multiply;

typedef struct {
    const char *name;
    int panel; /* the columns that `multiply` keeps in registers */
    MapLoop *map[OP_COUNT];
    /* Rows of `source` are `stride` apart. May write a block past the end. */
    void (*load)(float *out, const float *source, int64_t stride, const IndexTable *index,
                 Tile tile);
    void (*widen)(float *out, const uint8_t *bytes, int count);
    /* random_uniform from element 4 * `quad` on. Writes whole quads. */
    void (*random)(float *out, uint64_t seed, uint32_t stream, uint64_t draw, uint32_t quad,
                   int count);
    FoldLoop *sum, *largest;
    /* Stores the values that are finite, and says whether all were. */
    bool (*assign)(float *state, const float *values, int count);
    void (*multiply)(const Multiply *product);
} Simd;

/* Each is NULL on a processor that cannot run it. */
const Simd *simd_avx512(void);
const Simd *simd_avx2(void);
const Simd *simd_baseline(void);
