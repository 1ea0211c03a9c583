#include "backend/cpu/simd.h"

#include <stddef.h>

#ifdef __x86_64__
#include <immintrin.h>

#define SIMD_NAME "AVX2"
#define LANES 8
#define TARGET __attribute__((target("avx2,fma")))
#define GATHER_QUADS(at, stride) _mm256_set_m128(_mm_loadu_ps((at) + (stride)), _mm_loadu_ps(at))
#define MULTIPLY_LOW_HALVES(a, b) ((Wide)_mm256_mul_epu32((__m256i)(a), (__m256i)(b)))
#include "backend/cpu/simd_loops.inc"
#endif

const Simd *simd_avx2(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &loops;
#endif
    return NULL;
}
