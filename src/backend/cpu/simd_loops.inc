/* The body of each simd_*.c, which gets `loops`, a Simd. It first defines:
 *
 * SIMD_NAME, LANES             the floats in a vector
 * TARGET                       the attribute that allows its instructions
 * GATHER_QUADS(at, stride)     a vector of runs of four floats, which lie `stride` apart
 * MULTIPLY_LOW_HALVES(a, b)    the 64-bit products of the low halves of 64-bit lanes */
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
typedef uint64_t Wide __attribute__((vector_size(LANES * sizeof(float))));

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
#define OPERAND(name, k) __attribute__((unused)) float name = at[k][i]
#define MAP_LOOP(name, formula)                                                                    \
    TARGET static void map_##name(float *out, const Operand *values, const int *args, int count)   \
    {                                                                                              \
        const Operand in[] = {values[args[0]], values[args[1]], values[args[2]],                   \
                              values[args[3]], values[args[4]], values[args[5]]};                  \
        for (int64_t block = 0; block * SIMD_BLOCK < count; block++, out += SIMD_BLOCK) {          \
            const float *at[MAP_OPERANDS];                                                         \
            for (int k = 0; k < MAP_OPERANDS; k++)                                                 \
                at[k] = in[k].at + in[k].blocks[block];                                            \
            EACH_LANE                                                                              \
            for (int i = 0; i < SIMD_BLOCK; i++) {                                                 \
                OPERAND(a, 0);                                                                     \
                OPERAND(b, 1);                                                                     \
                OPERAND(c, 2);                                                                     \
                OPERAND(d, 3);                                                                     \
                OPERAND(e, 4);                                                                     \
                OPERAND(f, 5);                                                                     \
                out[i] = (formula);                                                                \
            }                                                                                      \
        }                                                                                          \
    }
#define SCALAR_OP(id, name, arity, formula) MAP_LOOP(name, formula)
#include "ir/scalar_ops.def"
#undef SCALAR_OP
#define PATTERN(name, formula, ...) MAP_LOOP(name, formula)
#include "backend/cpu/patterns.def"
#undef PATTERN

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

/* EACH_QUAD(f) lists f(lane) for every fourth lane. */
#if LANES == 4
#define EACH_QUAD(f) f(0)
#elif LANES == 8
#define EACH_QUAD(f) f(0), f(4)
#else
#define EACH_QUAD(f) f(0), f(4), f(8), f(12)
#endif

/* Quad q of the result has the four lanes that f(q) lists, where b's count from LANES. */
#ifdef __clang__
#define SHUFFLE(a, b, f) __builtin_shufflevector(a, b, EACH_QUAD(f))
#else
#define SHUFFLE(a, b, f) __builtin_shuffle(a, b, (Mask){EACH_QUAD(f)})
#endif

/* Transposes the 4x4 matrix that the vectors hold in each quad of lanes. */
INLINE void transpose_quads(Vector *v)
{
#define LOW(q) (q), LANES + (q), (q) + 1, LANES + (q) + 1
#define HIGH(q) LOW((q) + 2)
    for (int round = 0; round < 2; round++) {
        const Vector before[] = {v[0], v[1], v[2], v[3]};
        for (int64_t k = 0; k < 2; k++) {
            v[2 * k] = SHUFFLE(before[k], before[k + 2], LOW);
            v[2 * k + 1] = SHUFFLE(before[k], before[k + 2], HIGH);
        }
    }
#undef LOW
#undef HIGH
}

/* LANES rows of four columns. */
INLINE void transpose_block(float *out, int64_t out_stride, const float *in, int64_t in_stride)
{
    Vector v[4];
    for (int k = 0; k < 4; k++)
        v[k] = GATHER_QUADS(in + k * in_stride, 4 * in_stride);
    transpose_quads(v);
    for (int k = 0; k < 4; k++)
        vector_put(out + k * out_stride, v[k]);
}

TARGET static void transpose(float *restrict out, int64_t out_stride, const float *restrict in,
                             int64_t in_stride, int64_t rows, int64_t columns)
{
    if (rows < LANES || columns < 4) {
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < columns; j++)
                out[j * out_stride + i] = in[i * in_stride + j];
        return;
    }
    /* A ragged last block moves back to overlap the one before. */
    for (int64_t row = 0; row < rows; row += LANES) {
        for (int64_t column = 0; column < columns; column += 4) {
            int64_t i = min64(row, rows - LANES);
            int64_t j = min64(column, columns - 4);
            transpose_block(out + j * out_stride + i, out_stride, in + i * in_stride + j,
                            in_stride);
        }
    }
}

/* philox() for LANES / 2 counters, whose words are the low halves of the lanes. */
INLINE void philox_lanes(uint64_t key, Wide *word)
{
    uint32_t key0 = (uint32_t)key;
    uint32_t key1 = (uint32_t)(key >> 32);
#pragma GCC unroll 10
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        Wide first = MULTIPLY_LOW_HALVES(word[0], PHILOX_FACTOR_0 + (Wide){0});
        Wide second = MULTIPLY_LOW_HALVES(word[2], PHILOX_FACTOR_1 + (Wide){0});
        word[0] = (second >> 32) ^ (word[1] ^ key0);
        word[1] = second;
        word[2] = (first >> 32) ^ (word[3] ^ key1);
        word[3] = first;
        key0 += PHILOX_KEY_STEP_0;
        key1 += PHILOX_KEY_STEP_1;
    }
}

TARGET static void draw_uniform(float *out, uint64_t seed, uint32_t stream, uint64_t draw,
                                uint32_t quad, int count)
{
    /* Even lanes make the first vector of the result, and odd ones the second. */
#define COUNTERS(q) (q) / 4, (q) / 4 + LANES / 4
#define EVEN(q) (q), (q) + 1, LANES + (q), LANES + (q) + 1
#define ODD(q) EVEN((q) + 2)
    for (int i = 0; i < count; i += 2 * LANES, quad += LANES / 2) {
        Wide word[] = {quad + (Wide){EACH_QUAD(COUNTERS)}, draw + (Wide){0},
                       (draw >> 32) + (Wide){0}, stream + (Wide){0}};
        philox_lanes(seed, word);
        Mask low = (Mask)((word[0] & UINT32_MAX) | word[1] << 32);
        Mask high = (Mask)((word[2] & UINT32_MAX) | word[3] << 32);
        const Mask bits[] = {SHUFFLE(low, high, EVEN), SHUFFLE(low, high, ODD)};
        for (int v = 0; v < 2; v++) {
            EACH_LANE
            for (int lane = 0; lane < LANES; lane++)
                out[i + v * LANES + lane] = random_unit(bits[v][lane]);
        }
    }
#undef COUNTERS
#undef EVEN
#undef ODD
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

#include "backend/cpu/simd_products.inc"

#include "backend/cpu/simd_cells.inc"
#include "backend/cpu/simd_softmax.inc"
#include "backend/cpu/simd_winograd.inc"

static const Simd loops = {
    .name = SIMD_NAME,
    .lanes = LANES,
    .panel = PANEL,
#define SCALAR_OP(id, name, arity, formula) .map[OP_##id] = map_##name,
#include "ir/scalar_ops.def"
#undef SCALAR_OP
#define PATTERN(name, formula, ...) .pattern[PATTERN_##name] = map_##name,
#include "backend/cpu/patterns.def"
#undef PATTERN
    .load = load,
    .widen = widen,
    .random = draw_uniform,
    .transpose = transpose,
    .sum = fold_sum,
    .largest = fold_largest,
    .assign = assign,
    .pack = pack,
    .multiply = multiply,
    .multiply_lanes = multiply_lanes,
    .dot = dot,
    .mark = mark,
    .combine = combine,
    .exponentiate = exponentiate,
    .softmax_gradient = softmax_gradient,
    .winograd = {winograd_input, winograd_filter, winograd_output, winograd_filter_gradient,
                 winograd_output_gradient},
    .cells_forward = cells_forward,
    .cells_backward = cells_backward,
};
