/* The body of each simd_*.c, which first defines SIMD_NAME, LANES (the floats in a vector) and
 * TARGET (the attribute that allows its instructions). It gets `loops`, a Simd. */
#include "base/numbers.h"
#include "base/random.h"

#include <string.h>
#include <tgmath.h>

/* Tells GCC of glibc's vector maths, which it would otherwise use only under -ffast-math. */
#if defined(__x86_64__) && !defined(__clang__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235
#define VECTORISED __attribute__((simd("notinbranch"), const))
VECTORISED float expf(float), expm1f(float), logf(float), log1pf(float), sinf(float), cosf(float),
    tanhf(float), erff(float), powf(float, float);
#endif

#define INLINE TARGET __attribute__((always_inline)) static inline

typedef float Vector __attribute__((vector_size(LANES * sizeof(float))));
typedef uint32_t Mask __attribute__((vector_size(LANES * sizeof(float))));

INLINE Vector vector_at(const float *values)
{
    Vector vector;
    memcpy(&vector, values, sizeof vector);
    return vector;
}

INLINE void vector_put(float *values, Vector vector)
{
    memcpy(values, &vector, sizeof vector);
}

INLINE Vector splat(float value)
{
    return value - (Vector){0};
}

INLINE Vector blend(Mask mask, Vector yes, Vector no)
{
    return (Vector)((mask & (Mask)yes) | (~mask & (Mask)no));
}

#define EACH_LANE _Pragma("omp simd")
#define MAP_LOOP(name, formula)                                                                    \
    TARGET static void map_##name(float *out, const Operand *values, const int *args, int count)   \
    {                                                                                              \
        const Operand in[] = {values[args[0]], values[args[1]], values[args[2]], values[args[3]]}; \
        for (int64_t block = 0; block * SIMD_BLOCK < count; block++, out += SIMD_BLOCK) {          \
            const float *at[4];                                                                    \
            for (int k = 0; k < 4; k++)                                                            \
                at[k] = in[k].at + in[k].blocks[block];                                            \
            EACH_LANE                                                                              \
            for (int i = 0; i < SIMD_BLOCK; i++) {                                                 \
                float a = at[0][i];                                                                \
                __attribute__((unused)) float b = at[1][i];                                        \
                __attribute__((unused)) float c = at[2][i];                                        \
                __attribute__((unused)) float d = at[3][i];                                        \
                out[i] = (formula);                                                                \
            }                                                                                      \
        }                                                                                          \
    }
#define SCALAR_OP(id, name, arity, formula) MAP_LOOP(name, formula)
#include "ir/scalar_ops.def"
#undef SCALAR_OP
#define OP_PAIR(name, outer, operand, inner, formula) MAP_LOOP(name, formula)
#include "backend/cpu/op_pairs.def"
#undef OP_PAIR

/* Overshoots to a whole vector, which the next run then overwrites. */
INLINE void load_run(float *out, const float *source, int32_t step, int32_t length)
{
    int32_t i = 0;
    do
        vector_put(out + i, step ? vector_at(source + i) : splat(*source));
    while ((i += LANES) < length);
}

INLINE void load_runs(float *out, const float *source, int64_t stride, IndexTable index, Tile tile)
{
    const int32_t *first = index.offsets + tile.first / index.length;
    int32_t skipped = tile.first % index.length;
    int32_t head = (int32_t)min64(index.length - skipped, tile.width);
    for (int row = 0; row < tile.rows; row++, out += tile.width, source += stride) {
        const int32_t *offset = first;
        int32_t done = head;
        load_run(out, source + *offset++ + (index.step ? skipped : 0), index.step, head);
        for (; done + index.length <= tile.width; done += index.length)
            load_run(out + done, source + *offset++, index.step, index.length);
        if (done < tile.width)
            load_run(out + done, source + *offset, index.step, tile.width - done);
    }
}

TARGET static void load(float *out, const float *source, int64_t stride, const IndexTable *index,
                        Tile tile)
{
    if (index->length == 1) {
        const int32_t *offsets = index->offsets + tile.first;
        for (int row = 0; row < tile.rows; row++, out += tile.width, source += stride)
            for (int32_t i = 0; i < tile.width; i++)
                out[i] = source[offsets[i]];
    } else if (index->step) {
        load_runs(out, source, stride, (IndexTable){index->length, 1, index->offsets}, tile);
    } else {
        load_runs(out, source, stride, (IndexTable){index->length, 0, index->offsets}, tile);
    }
}

TARGET static void widen(float *restrict out, const uint8_t *restrict bytes, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = bytes[i];
}

TARGET static void draw_uniform(float *out, uint64_t seed, uint32_t stream, uint64_t draw,
                                uint32_t quad, int count)
{
    for (int i = 0; i < (count + 3) / 4; i++) {
        RandomBlock block = random_block(seed, stream, draw, quad + (uint32_t)i);
        for (int word = 0; word < 4; word++)
            out[4 * i + word] = random_unit(block.word[word]);
    }
}

TARGET static void transpose(float *restrict out, int64_t out_stride, const float *restrict in,
                             int64_t in_stride, int64_t rows, int64_t columns)
{
    typedef float Four __attribute__((vector_size(4 * sizeof(float))));
    int64_t whole_rows = rows - rows % 4;
    int64_t whole_columns = columns - columns % 4;
    for (int64_t i = 0; i < whole_rows; i += 4) {
        for (int64_t j = 0; j < whole_columns; j += 4) {
            Four r[4];
            for (int k = 0; k < 4; k++)
                memcpy(&r[k], in + (i + k) * in_stride + j, sizeof(Four));
            __builtin_prefetch(in + (i + 8 + j / 4 % 4) * in_stride + j);
            for (int k = 0; k < 4; k++)
                memcpy(out + (j + k) * out_stride + i, &(Four){r[0][k], r[1][k], r[2][k], r[3][k]},
                       sizeof(Four));
        }
    }
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = i < whole_rows ? whole_columns : 0; j < columns; j++)
            out[j * out_stride + i] = in[i * in_stride + j];
}

INLINE float fold_one(bool largest, float a, float b)
{
    return !largest ? a + b : a > b || isnan(a) ? a : b;
}

INLINE Vector fold_vector(bool largest, Vector a, Vector b)
{
    Mask is_number = (Mask)(a <= INFINITY);
    return largest ? blend((Mask)(a > b) | ~is_number, a, b) : a + b;
}

/* Two chains, since each step waits for the one before. */
INLINE Vector fold_vectors(bool largest, const float *values, int64_t count, int64_t stride)
{
    Vector even = vector_at(values);
    Vector odd = splat(largest ? -INFINITY : 0);
    int64_t i = 1;
    for (; i + 1 < count; i += 2) {
        odd = fold_vector(largest, odd, vector_at(values + i * stride));
        even = fold_vector(largest, even, vector_at(values + (i + 1) * stride));
    }
    if (i < count)
        odd = fold_vector(largest, odd, vector_at(values + i * stride));
    return fold_vector(largest, even, odd);
}

INLINE float fold_column(bool largest, const float *values, int64_t count, int64_t stride)
{
    float total = largest ? -INFINITY : 0;
    int64_t i = 0;
    if (stride == 1 && count >= 2 * LANES) {
        Vector lanes = fold_vectors(largest, values, count / LANES, LANES);
        for (int lane = 0; lane < LANES; lane++)
            total = fold_one(largest, total, lanes[lane]);
        i = count - count % LANES;
    }
    for (; i < count; i++)
        total = fold_one(largest, total, values[i * stride]);
    return total;
}

INLINE void fold(bool largest, float *totals, const float *values, int64_t count, int64_t width,
                 int64_t stride)
{
    int64_t j = 0;
    for (; j + LANES <= width; j += LANES) {
        Vector folded = fold_vectors(largest, values + j, count, stride);
        vector_put(totals + j, fold_vector(largest, vector_at(totals + j), folded));
    }
    for (; j < width; j++)
        totals[j] = fold_one(largest, totals[j], fold_column(largest, values + j, count, stride));
}

TARGET static void fold_sum(float *totals, const float *values, int64_t count, int64_t width,
                            int64_t stride)
{
    fold(false, totals, values, count, width, stride);
}

TARGET static void fold_largest(float *totals, const float *values, int64_t count, int64_t width,
                                int64_t stride)
{
    fold(true, totals, values, count, width, stride);
}

TARGET static bool assign(float *restrict state, const float *restrict values, int count)
{
    int refused = 0;
    for (int i = 0; i < count; i++) {
        float value = values[i];
        float old = state[i];
        int finite = fabs(value) < INFINITY;
        refused |= !finite;
        state[i] = finite ? value : old;
    }
    return !refused;
}

/* Twelve sums hide the latency of two multiply-add units, and with their three operands they fit
 * sixteen registers. */
enum { BLOCK_ROWS = MULTIPLY_ROWS, BLOCK_VECTORS = 2 };

INLINE void store_sums(float *c, Vector sums, int columns, bool accumulate)
{
    if (columns >= LANES) {
        vector_put(c, accumulate ? vector_at(c) + sums : sums);
        return;
    }
    float lanes[LANES];
    vector_put(lanes, sums);
    for (int j = 0; j < columns; j++)
        c[j] = accumulate ? c[j] + lanes[j] : lanes[j];
}

/* `rows` and `vectors` are constants, so that the sums stay in registers. Rows past the last repeat
 * it, and are not stored. */
INLINE void multiply_block(const Multiply *p, int64_t first, int rows, int vectors, int columns)
{
    const float *a[BLOCK_ROWS];
    Vector sums[BLOCK_ROWS][BLOCK_VECTORS];
#pragma GCC unroll 6
    for (int i = 0; i < rows; i++) {
        a[i] = p->a + p->a_rows[min64(first + i, p->rows - 1)];
        sums[i][0] = sums[i][1] = splat(0);
    }
    const float *b = p->b;
    for (int64_t k = 0; k < p->terms; k++, b += p->b_stride) {
        int64_t term = p->a_terms[k];
#pragma GCC unroll 6
        for (int i = 0; i < rows; i++)
            for (int v = 0; v < vectors; v++)
                sums[i][v] += a[i][term] * vector_at(b + (int64_t)v * LANES);
    }
#pragma GCC unroll 6
    for (int i = 0; i < rows; i++)
        for (int v = 0; v < vectors; v++)
            if (first + i < p->rows)
                store_sums(p->c + p->c_rows[first + i] + (int64_t)v * LANES, sums[i][v],
                           columns - v * LANES, p->accumulate);
}

INLINE void multiply_rows(Multiply p, int vectors, int columns)
{
    int64_t row = 0;
    for (; row + BLOCK_ROWS / 2 < p.rows; row += BLOCK_ROWS)
        multiply_block(&p, row, BLOCK_ROWS, vectors, columns);
    if (row < p.rows)
        multiply_block(&p, row, BLOCK_ROWS / 2, vectors, columns);
}

TARGET static void multiply(const Multiply *product)
{
    if (product->columns == BLOCK_VECTORS * LANES)
        multiply_rows(*product, BLOCK_VECTORS, BLOCK_VECTORS * LANES);
    else if (product->columns > LANES)
        multiply_rows(*product, BLOCK_VECTORS, product->columns);
    else
        multiply_rows(*product, 1, product->columns);
}

/* The taps of a 3x3 window, which are the rows of its filter's gradient. */
enum { LANE_ROWS = 9 };

/* One vector of columns, from `column` on. Rows past the last repeat it, and are not stored. */
INLINE void multiply_lanes_block(const Multiply *p, int64_t first, int column)
{
    const float *a[LANE_ROWS];
    Vector sums[LANE_ROWS];
#pragma GCC unroll 9
    for (int i = 0; i < LANE_ROWS; i++) {
        a[i] = p->a + p->a_rows[min64(first + i, p->rows - 1)] + column;
        sums[i] = splat(0);
    }
    const float *b = p->b + column;
    for (int64_t k = 0; k < p->terms; k++, b += p->b_stride) {
        int64_t term = p->a_terms[k];
#pragma GCC unroll 9
        for (int i = 0; i < LANE_ROWS; i++)
            sums[i] += vector_at(a[i] + term) * vector_at(b);
    }
#pragma GCC unroll 9
    for (int i = 0; i < LANE_ROWS; i++)
        if (first + i < p->rows)
            store_sums(p->c + p->c_rows[first + i] + column, sums[i], p->columns - column,
                       p->accumulate);
}

TARGET static void multiply_lanes(const Multiply *product)
{
    const Multiply p = *product;
    for (int64_t row = 0; row < p.rows; row += LANE_ROWS)
        for (int column = 0; column < p.columns; column += LANES)
            multiply_lanes_block(&p, row, column);
}

TARGET static void dot(const Multiply *p)
{
    for (int64_t first = 0; first < p->rows; first += BLOCK_ROWS) {
        const float *a[BLOCK_ROWS];
        Vector sums[BLOCK_ROWS];
        for (int i = 0; i < BLOCK_ROWS; i++) {
            a[i] = p->a + p->a_rows[min64(first + i, p->rows - 1)];
            sums[i] = splat(0);
        }
        for (int64_t k = 0; k < p->terms; k += LANES)
            for (int i = 0; i < BLOCK_ROWS; i++)
                sums[i] += vector_at(a[i] + p->a_terms[k]) * vector_at(p->b + k);
        float lanes[BLOCK_ROWS][LANES];
        for (int i = 0; i < BLOCK_ROWS; i++)
            vector_put(lanes[i], sums[i]);
        for (int i = 0; i < min64(BLOCK_ROWS, p->rows - first); i++) {
            float *c = p->c + p->c_rows[first + i];
            *c = (p->accumulate ? *c : 0) + fold_column(false, lanes[i], LANES, 1);
        }
    }
}

TARGET static void mark(uint32_t *marks, const float *a, int rows, int terms, int64_t row_stride,
                        int64_t term_stride)
{
    Mask lane_bits;
    for (int lane = 0; lane < LANES; lane++)
        lane_bits[lane] = 1U << lane;
    for (int64_t i = 0; i < rows; i += term_stride == 1 ? 1 : LANES) {
        Mask found = {0};
        if (term_stride == 1) {
            for (int k = 0; k < terms; k += LANES)
                found |= (Mask)(vector_at(a + i * row_stride + k) != 0) & (lane_bits << k);
            uint32_t all = 0;
            for (int lane = 0; lane < LANES; lane++)
                all |= found[lane];
            marks[i] = all & (UINT32_MAX >> (32 - terms));
        } else {
            for (int k = terms - 1; k >= 0; k--)
                found = found + found - (Mask)(vector_at(a + i + k * term_stride) != 0);
            memcpy(marks + i, &found, sizeof found);
        }
    }
}

/* A ragged last vector moves back to overlap the one before. */
INLINE void combine_segment(const Term *term, const Term *end, const float *b, float *c,
                            int vectors, int64_t last, bool accumulate)
{
    Vector sums[COMBINE_VECTORS];
    for (int64_t v = 0; v < vectors; v++)
        sums[v] = accumulate ? vector_at(c + (v + 1 < vectors ? v * LANES : last)) : splat(0);
    for (; term < end; term++) {
        const float *from = b + term->offset;
        for (int64_t v = 0; v < vectors; v++)
            sums[v] += term->value * vector_at(from + (v + 1 < vectors ? v * LANES : last));
    }
    for (int64_t v = 0; v < vectors; v++)
        vector_put(c + (v + 1 < vectors ? v * LANES : last), sums[v]);
}

INLINE void combine_rows(Combine p, int vectors)
{
    const Term *first = p.terms;
    for (int row = 0; row < p.rows; first = p.terms + p.ends[row++]) {
        const Term *end = p.terms + p.ends[row];
        for (int64_t s = 0; s < p.segments && (first < end || !p.accumulate); s++)
            combine_segment(first, end, p.b + s * p.b_segment,
                            p.c + p.c_rows[row] + s * p.c_segment, vectors, p.columns - LANES,
                            p.accumulate);
    }
}

/* Unrolled, the loop gives each count a copy of the code in which it is a constant. */
TARGET static void combine(const Combine *sum)
{
#pragma GCC unroll 12
    for (int vectors = 1; vectors <= COMBINE_VECTORS; vectors++)
        if (vectors == ceil_div(sum->columns, LANES))
            combine_rows(*sum, vectors);
}

#include "backend/cpu/simd_cells.inc"
#include "backend/cpu/simd_winograd.inc"

static const Simd loops = {
    .name = SIMD_NAME,
    .lanes = LANES,
    .panel = BLOCK_VECTORS * LANES,
#define SCALAR_OP(id, name, arity, formula) .map[OP_##id] = map_##name,
#include "ir/scalar_ops.def"
#undef SCALAR_OP
#define OP_PAIR(name, outer, operand, inner, formula) .pair[PAIR_##name] = map_##name,
#include "backend/cpu/op_pairs.def"
#undef OP_PAIR
    .load = load,
    .widen = widen,
    .random = draw_uniform,
    .transpose = transpose,
    .sum = fold_sum,
    .largest = fold_largest,
    .assign = assign,
    .multiply = multiply,
    .multiply_lanes = multiply_lanes,
    .dot = dot,
    .mark = mark,
    .combine = combine,
    .winograd = {winograd_input, winograd_filter, winograd_output, winograd_filter_gradient,
                 winograd_output_gradient},
    .cells_forward = cells_forward,
    .cells_backward = cells_backward,
};
