#include "backend/cpu/simd.h"

/* SSE2, NEON and their like all hold four floats. */
#define SIMD_NAME "baseline"
#define LANES 4
#define TARGET
#include "backend/cpu/simd_loops.inc"

const Simd *simd_baseline(void)
{
    return &loops;
}
