#include "backend/cpu/simd.h"

#include <stddef.h>

#ifdef __x86_64__
#define SIMD_NAME "AVX-512"
#define LANES 16
#define TARGET __attribute__((target("avx512f,avx512dq,fma")))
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
