/* Hopper's products of a warpgroup, which is four warps: 64 rows by 64 or 128 columns, over 16
 * terms of bf16. They run in the background, and read their operands straight from shared memory.
 * Each warp holds 16 rows of the sums, laid out as mma.sync has them.
 *
 * An operand in shared memory has lines of 128 bytes. It starts at a multiple of 1,024, and chunk c
 * of line n lies in place c ^ (n % 8). */
#pragma once

#include "kernels/tile.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr bool HAS_WARPGROUPS = true;
#else
constexpr bool HAS_WARPGROUPS = false;
#endif

/* The shuffle shows the compiler that the whole warp has the same number. */
DEVICE int warpgroup_number()
{
    return __shfl_sync(~0U, threadIdx.x / 128, 0);
}

/* The fields are the address, the strides between panels of 128 bytes across and between groups of
 * 8 lines, and the kind of swizzle. */
DEVICE uint64_t warpgroup_operand(uint32_t address, uint32_t panel_bytes)
{
    constexpr uint64_t HIGH = 1ULL << 62 | (uint64_t)(SWIZZLE_BYTES / 16) << 32;
    return HIGH | (address / 16 % (1 << 14) | panel_bytes / 16 << 16);
}

#define WARPGROUP_PRODUCT(columns)                                                                 \
    "wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32.bf16.bf16 {%0, %1, %2, %3, %4, %5, %6, " \
    "%7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, " \
    "%26, %27, %28, %29, %30, %31"
#define FOUR_SUMS(s) "+f"((s)[0]), "+f"((s)[1]), "+f"((s)[2]), "+f"((s)[3])
#define WARPGROUP_SUMS(s)                                                                          \
    FOUR_SUMS((s)[0]), FOUR_SUMS((s)[1]), FOUR_SUMS((s)[2]), FOUR_SUMS((s)[3]), FOUR_SUMS((s)[4]), \
        FOUR_SUMS((s)[5]), FOUR_SUMS((s)[6]), FOUR_SUMS((s)[7])

/* sums = A x B, or with ADDS += it. An operand has its terms along its lines, unless it lies
 * ACROSS. */
template <bool ADDS, bool B_ACROSS, bool A_ACROSS = false>
DEVICE void warpgroup_multiply(float (&sums)[8][4], uint64_t a, uint64_t b)
{
    asm volatile(WARPGROUP_PRODUCT(64) "}, %32, %33, %34, 1, 1, %35, %36;"
                 : WARPGROUP_SUMS(sums)
                 : "l"(a), "l"(b), "n"((int)ADDS), "n"((int)A_ACROSS), "n"((int)B_ACROSS));
}

template <bool ADDS, bool B_ACROSS, bool A_ACROSS = false>
DEVICE void warpgroup_multiply(float (&sums)[16][4], uint64_t a, uint64_t b)
{
    asm volatile(WARPGROUP_PRODUCT(128) ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, "
                                        "%43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, "
                                        "%54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "
                                        "%64, %65, %66, 1, 1, %67, %68;"
                 : WARPGROUP_SUMS(sums), WARPGROUP_SUMS(sums + 8)
                 : "l"(a), "l"(b), "n"((int)ADDS), "n"((int)A_ACROSS), "n"((int)B_ACROSS));
}

/* sums += A x B for 64 columns, where A is in registers and B has a line for each term. */
DEVICE void warpgroup_multiply(float (*sums)[4], Fragment a, uint64_t b)
{
    asm volatile(WARPGROUP_PRODUCT(64) "}, {%32, %33, %34, %35}, %36, 1, 1, 1, 1;"
                 : WARPGROUP_SUMS(sums)
                 : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]), "l"(b));
}

/* The compiler does not know that the products run on after their instructions. This keeps it from
 * moving its own use of their registers past the calls below. */
template <int N> DEVICE void pin_sums(float (&sums)[N][4])
{
#pragma unroll
    for (int i = 0; i < N; i++)
        asm volatile("" : FOUR_SUMS(sums[i])::"memory");
}

DEVICE void pin_fragment(Fragment &f)
{
    asm volatile("" : "+r"(f.word[0]), "+r"(f.word[1]), "+r"(f.word[2]), "+r"(f.word[3]));
}

/* Must come between a thread's writes to shared memory and the barrier before the products. */
DEVICE void warpgroup_publish()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/* Must come between a write to a register and a product that uses it. */
DEVICE void warpgroup_begin()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

DEVICE void warpgroup_commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/* Waits for all but the last PENDING groups of products that were committed. */
template <int PENDING> DEVICE void warpgroup_await()
{
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}
