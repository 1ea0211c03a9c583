#include "backend/cpu/simd.h"

#include <stddef.h>

#ifdef __x86_64__
#include <immintrin.h>

#define SIMD_NAME "AVX-512"
#define LANES 16
#define TARGET __attribute__((target("avx512f,avx512dq,fma")))
#define TWO_QUADS(at, stride) _mm256_set_m128(_mm_loadu_ps((at) + (stride)), _mm_loadu_ps(at))
#define GATHER_QUADS(at, stride)                                                                   \
    _mm512_insertf32x8(_mm512_castps256_ps512(TWO_QUADS(at, stride)),                              \
                       TWO_QUADS((at) + 2 * (stride), stride), 1)
#define MULTIPLY_LOW_HALVES(a, b) ((Wide)_mm512_mul_epu32((__m512i)(a), (__m512i)(b)))
#include "backend/cpu/simd_loops.inc"
#endif

const Simd *simd_avx512(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
        return &loops;
#endif
    return NULL;
}
