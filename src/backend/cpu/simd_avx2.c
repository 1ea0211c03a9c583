#include "backend/cpu/simd.h"

#include <stddef.h>

#ifdef __x86_64__
#define SIMD_NAME "AVX2"
#define LANES 8
#define TARGET __attribute__((target("avx2,fma")))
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
