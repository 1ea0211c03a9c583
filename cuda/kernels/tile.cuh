/* A warp's share of a bf16 matrix product on tensor cores, with both operands in shared memory. */
#pragma once

#include "kernels/context.cuh"
#include "kernels/copy.cuh"

/* Four 8x8 blocks. Each lane gives the address of one row of 8 elements: row lane % 8 of block
 * lane / 8. The rows may lie anywhere, which is what lets a convolution do without im2col. */
struct Fragment {
    uint32_t word[4];
};

template <bool TRANSPOSED> DEVICE Fragment load_fragment(uint32_t address)
{
    Fragment f;
    if constexpr (TRANSPOSED)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(f.word[0]), "=r"(f.word[1]), "=r"(f.word[2]), "=r"(f.word[3])
                     : "r"(address)
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(f.word[0]), "=r"(f.word[1]), "=r"(f.word[2]), "=r"(f.word[3])
                     : "r"(address)
                     : "memory");
    return f;
}

/* Where a lane's row lies in a 16x16 square of an operand: the line, and which half of the line. */
struct Corner {
    unsigned line, half;
};

/* For A stored as [m][k], and for B stored as [k][n]. */
DEVICE Corner lines_first()
{
    return {threadIdx.x % 16, threadIdx.x / 16 % 2};
}

/* For A stored as [k][m], and for B stored as [n][k]. */
DEVICE Corner halves_first()
{
    return {threadIdx.x % 8 + threadIdx.x / 16 % 2 * 8, threadIdx.x / 8 % 2};
}

/* DOWN by ACROSS squares of 16x16 sums. */
template <int DOWN, int ACROSS> struct Tile {
    float sum[DOWN][2 * ACROSS][4] = {};

    /* Adds 16 terms. `a_at(i)` and `b_at(j)` give this lane's row of each square. */
    template <bool A_IS_K_BY_M, bool B_IS_K_BY_N, class A, class B> DEVICE void add(A a_at, B b_at)
    {
        Fragment b[ACROSS];
#pragma unroll
        for (int j = 0; j < ACROSS; j++)
            b[j] = load_fragment<B_IS_K_BY_N>(b_at(j));
#pragma unroll
        for (int i = 0; i < DOWN; i++) {
            Fragment a = load_fragment<A_IS_K_BY_M>(a_at(i));
#pragma unroll
            for (int j = 0; j < 2 * ACROSS; j++)
                asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, "
                    "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                    : "+f"(sum[i][j][0]), "+f"(sum[i][j][1]), "+f"(sum[i][j][2]), "+f"(sum[i][j][3])
                    : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]),
                      "r"(b[j / 2].word[j % 2 * 2]), "r"(b[j / 2].word[j % 2 * 2 + 1]));
        }
    }

    /* Calls `take(m, n, pair)` for each pair of sums that this lane holds of an M by N result. */
    template <int M, int N, class Take>
    DEVICE void each_pair(unsigned top, unsigned left, Take take)
    {
#pragma unroll
        for (int i = 0; i < 2 * DOWN; i++)
#pragma unroll
            for (int j = 0; j < 2 * ACROSS; j++) {
                unsigned m = top + 8 * i + threadIdx.x % 32 / 4;
                unsigned n = left + 8 * j + threadIdx.x % 4 * 2;
                Lanes<2> pair = {{sum[i / 2][j][i % 2 * 2], sum[i / 2][j][i % 2 * 2 + 1]}};
                if ((M % (16 * DOWN) == 0 || m < M) && (N % (16 * ACROSS) == 0 || n < N))
                    take(m, n, pair);
            }
    }

    /* The same in fours, for which neighbouring lanes trade pairs. A warp then writes whole
     * sectors. */
    template <int M, int N, class Take>
    DEVICE void each_quad(unsigned top, unsigned left, Take take)
    {
        bool odd = threadIdx.x % 2;
#pragma unroll
        for (int i = 0; i < 2 * DOWN; i++)
#pragma unroll
            for (int j = 0; j < ACROSS; j++) {
                Lanes<4> quad;
#pragma unroll
                for (int k = 0; k < 2; k++) {
                    float low = sum[i / 2][2 * j][i % 2 * 2 + k],
                          high = sum[i / 2][2 * j + 1][i % 2 * 2 + k];
                    float traded = __shfl_xor_sync(~0U, odd ? low : high, 1);
                    quad[k] = odd ? traded : low;
                    quad[k + 2] = odd ? high : traded;
                }
                unsigned m = top + 8 * i + threadIdx.x % 32 / 4;
                unsigned n = left + 16 * j + 8 * odd + threadIdx.x % 4 / 2 * 4;
                if ((M % (16 * DOWN) == 0 || m < M) && (N % (16 * ACROSS) == 0 || n < N))
                    take(m, n, quad);
            }
    }
};
