/* The CPU's inner loops at ragged sizes, for each instruction set that this processor has. */
#include "backend/cpu/gemm.h"
#include "base/numbers.h"
#include "base/random.h"
#include "support/test.h"

#include <math.h>

static const Simd *(*const instruction_sets[])(void) = {simd_avx512, simd_avx2, simd_baseline};

/* Small whole numbers, whose products and sums are exact. NaN fills the gaps between rows. */
static Matrix random_matrix(Arena *arena, int64_t rows, int64_t columns, bool transposed)
{
    int64_t length = transposed ? rows : columns;
    int64_t count = (transposed ? columns : rows) * (length + 3) + SIMD_BLOCK;
    float *at = ARENA_ARRAY(arena, float, count);
    for (int64_t i = 0; i < count; i++)
        at[i] = i % (length + 3) < length ? (float)(random_scramble(i + count) % 9) - 4 : NAN;
    return (Matrix){at, length + 3, transposed};
}

static float element(Matrix m, int64_t row, int64_t column)
{
    return m.transposed ? m.at[column * m.stride + row] : m.at[row * m.stride + column];
}

static void check_gemm(Arena *arena, const Simd *simd, Gemm p)
{
    p.c_stride = p.columns + 1;
    p.c = ARENA_ARRAY(arena, float, p.rows *p.c_stride);
    gemm(simd, &p, ARENA_ARRAY(arena, float, GEMM_WORKSPACE_FLOATS));
    for (int64_t i = 0; i < p.rows; i++) {
        for (int64_t j = 0; j < p.c_stride; j++) {
            float sum = 0;
            for (int64_t k = 0; j < p.columns && k < p.terms; k++)
                sum += element(p.a, i, k) * element(p.b, k, j);
            CHECK(p.c[i * p.c_stride + j] == sum);
        }
    }
}

TEST(gemm_is_exact_on_whole_numbers)
{
    static const struct {
        const char *why;
        int64_t rows, columns, terms;
    } cases[] = {
        {"less than a vector each way", 1, 3, 2},
        {"more rows than are packed at once", 53, 21, 19},
        {"several blocks of terms and of columns", 5, 301, 263},
    };
    for (int set = 0; set < COUNT_OF(instruction_sets); set++) {
        const Simd *simd = instruction_sets[set]();
        for (int i = 0; simd && i < 4 * COUNT_OF(cases); i++) {
            Gemm p = {cases[i / 4].rows, cases[i / 4].columns, .terms = cases[i / 4].terms};
            test_context("%s, %s, transposition %d", simd->name, cases[i / 4].why, i % 4);
            p.a = random_matrix(arena, p.rows, p.terms, i & 1);
            p.b = random_matrix(arena, p.terms, p.columns, i & 2);
            check_gemm(arena, simd, p);
        }
    }
}

TEST(vectors_of_random_numbers_are_the_scalar_ones)
{
    enum { COUNT = 75, FIRST_QUAD = 1000003, STREAM = 0x7654321 };
    const uint64_t seed = 0xFEDCBA9876543210;
    const uint64_t draw = 0x8000000180000003;
    float values[COUNT + 2 * SIMD_BLOCK];
    for (int set = 0; set < COUNT_OF(instruction_sets); set++) {
        const Simd *simd = instruction_sets[set]();
        if (!simd)
            continue;
        simd->random(values, seed, STREAM, draw, FIRST_QUAD, COUNT);
        for (uint32_t i = 0; i < COUNT; i++)
            CHECK(values[i] == random_uniform(seed, STREAM, draw, 4 * FIRST_QUAD + i));
    }
}
