/* The inner loops, compiled once for each instruction set and chosen when the program runs. */
#pragma once

#include "ir/op.h"

#include <stdint.h>

/* The floats in the widest vector. Loops work on whole vectors, so that no result depends on where
 * in a tile it falls, and may read this many floats past the end of an input. */
enum { SIMD_BLOCK = 16 };

/* Block i of a value is at `at + blocks[i]`, so a bias or a pool's tap is read where it lies. */
typedef struct {
    const float *at;
    const int32_t *blocks;
} Operand;

enum { MAP_OPERANDS = 6 };

/* A function of values[args[k]], for each k < MAP_OPERANDS that it needs. Writes whole blocks;
 * `out` is none of the operands. */
typedef void MapLoop(float *out, const Operand *values, const int *args, int count);

typedef enum {
#define PATTERN(name, formula, ...) PATTERN_##name,
#include "backend/cpu/patterns.def"
#undef PATTERN
    PATTERN_COUNT
} Pattern;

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

/* Simd.multiply is quickest with a multiple of MULTIPLY_ROWS rows. Fewer than MULTIPLY_FEWER_ROWS
 * take as long as that many do. */
enum { MULTIPLY_ROWS = 6, MULTIPLY_FEWER_ROWS = 4 };

/* `count` runs of `length` floats, which begin `stride` apart. */
typedef struct {
    const float *at;
    int64_t stride, count, length;
} Lines;

/* Memory to ask for while a product keeps the core busy: `pace` cache lines in every PREFETCH_TERMS
 * terms. Many more at once would fill the queue of misses, and the core would wait. */
enum { PREFETCH_TERMS = 32 };
typedef struct Prefetcher {
    Lines left;
    int64_t done; /* of the first that is left */
    int pace;
    struct Prefetcher *next; /* for when nothing is left; may be NULL */
} Prefetcher;

/* The pace that fetches as much as b's size a little before a product of `rows` rows ends. */
static inline int prefetch_pace(int panel, int64_t rows)
{
    return (int)((int64_t)panel * PREFETCH_TERMS / SIMD_BLOCK * MULTIPLY_ROWS / rows) + 1;
}

/* c[c_rows[i] + j] = the sum over k of a[a_rows[i] + a_terms[k]] * b[k * b_stride + j]
 *
 * With `a` read through two tables, a convolution needs no unrolled copy of its image. If there are
 * more columns than Simd.panel, each further panel of b begins `b_panel` floats after the last. So
 * does each of c, after `c_panel` floats, if that is not 0. */
typedef struct {
    const float *a, *b;
    float *c;
    const int64_t *a_rows, *a_terms, *c_rows;
    int64_t b_stride, b_panel, c_panel;
    int64_t rows, terms;
    int columns;
    bool accumulate;
    Prefetcher *ahead; /* may be NULL */
} Multiply;

typedef void MultiplyLoop(const Multiply *product);

typedef enum {
    WINOGRAD_INPUT,           /* 4x4 pixels to the 16 planes */
    WINOGRAD_FILTER,          /* 3x3 taps to the planes */
    WINOGRAD_OUTPUT,          /* the planes to 2x2 pixels */
    WINOGRAD_FILTER_GRADIENT, /* the planes to 3x3 taps */
    WINOGRAD_OUTPUT_GRADIENT, /* 2x2 pixels to the planes */
    WINOGRAD_TRANSFORMS
} WinogradTransform;

/* Tile t has pixel (or tap) i at `pixels + offsets[t * n + i]`, where n is 16, 9 or 4, or at
 * `outside` if that offset is negative. Its plane p is at `planes + p * plane_stride + t * pitch`.
 * Each is `count` floats, which all but WINOGRAD_OUTPUT round up to whole vectors. */
typedef struct {
    float *pixels, *outside, *planes;
    const int64_t *offsets;
    int64_t plane_stride, pitch, tiles, count;
} Tiles;

typedef void TransformLoop(const Tiles *tiles);

typedef struct {
    float value;
    int32_t offset;
} Term;

enum { COMBINE_VECTORS = 12 };

/* c[c_rows[i] + s * c_segment + j] = the sum over row i's terms of
 *                                    `value` * b[`offset` + s * b_segment + j] */
typedef struct {
    const Term *terms;
    const int32_t *ends; /* of each row's terms */
    const int64_t *c_rows;
    int rows;
    const float *b;
    float *c;
    int64_t segments, b_segment, c_segment;
    int columns; /* from 1 to COMBINE_VECTORS vectors' worth */
    bool accumulate;
} Combine;

/* One step of one row of a recurrent layer: see ir/cell.h. `memory` and `output` have room for
 * whole vectors. The others have `units` floats for each gate, or for each part of the tape. */
typedef struct {
    int gates;
    int64_t units;
    const float *inputs, *products, *biases;
    float *memory, *output;
    float *tape; /* may be NULL */
} CellsForward;

/* The gradient by the output is `d_output`, plus `dy` unless that is NULL. */
typedef struct {
    int gates;
    int64_t units;
    const float *tape, *dy, *d_output;
    float *d_memory, *d_inputs, *d_products;
    float *d_biases; /* to which both of those are added, side by side; may be NULL */
} CellsBackward;

typedef struct {
    const char *name;
    int lanes; /* the floats in a vector */
    int panel; /* the columns that `multiply` keeps in registers */
    MapLoop *map[OP_COUNT], *pattern[PATTERN_COUNT];
    /* Rows of `source` are `stride` apart. May write a block past the end. */
    void (*load)(float *out, const float *source, int64_t stride, const IndexTable *index,
                 Tile tile);
    void (*widen)(float *out, const uint8_t *bytes, int count);
    /* random_uniform from element 4 * `quad` on. May write two blocks past the end. */
    void (*random)(float *out, uint64_t seed, uint32_t stream, uint64_t draw, uint32_t quad,
                   int count);
    /* out[j * out_stride + i] = in[i * in_stride + j], for each i < rows and j < columns. */
    void (*transpose)(float *out, int64_t out_stride, const float *in, int64_t in_stride,
                      int64_t rows, int64_t columns);
    FoldLoop *sum, *largest;
    /* Stores the values that are finite, and says whether all were. */
    bool (*assign)(float *state, const float *values, int count);
    /* Cuts each line in pieces of `width` floats, at most `panel`. Piece j of line k goes to
     * `out + j * panel_stride + k * width`, and may be followed there by the rest of a vector. */
    void (*pack)(float *out, int64_t panel_stride, int width, const Lines *lines);
    MultiplyLoop *multiply;
    /* `multiply` for one column with no gaps, whose terms come in contiguous whole vectors. */
    MultiplyLoop *dot;
    /* `multiply` for any number of columns, each of which reads `a` as many floats further on: a
     * depthwise convolution. */
    MultiplyLoop *multiply_lanes;
    /* Sets bit k of marks[i] if a[i * row_stride + k * term_stride] is not zero, for k < terms
     * <= 32. One of the strides is 1. Writes whole vectors of rows. */
    void (*mark)(uint32_t *marks, const float *a, int rows, int terms, int64_t row_stride,
                 int64_t term_stride);
    void (*combine)(const Combine *sum);
    TransformLoop *winograd[WINOGRAD_TRANSFORMS];
    void (*cells_forward)(const CellsForward *step);
    void (*cells_backward)(const CellsBackward *step);
    /* values[i] = exp(values[i] * scale - shift) for i < count, and 0 to the end of the last block.
     * Returns their sum. */
    float (*exponentiate)(float *values, int count, float scale, float shift);
    /* dy[i] = weights[i] * (dy[i] - delta) * scale, over whole blocks. */
    void (*softmax_gradient)(float *dy, const float *weights, int count, float delta, float scale);
} Simd;

/* Each is NULL on a processor that cannot run it. */
const Simd *simd_avx512(void);
const Simd *simd_avx2(void);
const Simd *simd_baseline(void);
