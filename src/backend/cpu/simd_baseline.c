#include "backend/cpu/simd.h"

/* SSE2, NEON and their like all hold four floats. */
#define SIMD_NAME "baseline"
#define LANES 4
#define TARGET
#define GATHER_QUADS(at, stride) vector_at(at)
#define MULTIPLY_LOW_HALVES(a, b) (((a)&UINT32_MAX) * (b))
#include "backend/cpu/simd_loops.inc"

const Simd *simd_baseline(void)
{
    return &loops;
}
