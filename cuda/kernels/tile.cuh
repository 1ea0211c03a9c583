/* One warp's tile of a matrix product on tensor cores. T is bf16, or float for tf32.
 *
 * The unit is a square: 16 rows of A, or 16 columns of B, over one step of the sum. A step is 32
 * bytes of terms, which are two chunks. To load a square from shared memory, the lanes of the warp
 * each name a few addresses. Those may lie anywhere, which is what lets a convolution do without
 * im2col. */
#pragma once

#include "kernels/context.cuh"
#include "kernels/copy.cuh"

template <class T> constexpr unsigned CHUNK_TERMS = 16 / sizeof(T);
template <class T> constexpr unsigned STEP_TERMS = 32 / sizeof(T);

/* A lane's registers of one square, in the order that mma.sync takes them. */
struct Fragment {
    uint32_t word[4];
};

enum Side { SIDE_A, SIDE_B };

/* Rounds floats to tf32. Tensor cores would just cut off the low bits, which is half as exact and
 * always errs towards zero. */
template <class T> DEVICE Fragment rounded(Fragment f)
{
    if constexpr (sizeof(T) == 4)
#pragma unroll
        for (int i = 0; i < 4; i++)
#if __CUDA_ARCH__ >= 900
            asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(f.word[i]) : "f"(__uint_as_float(f.word[i])));
#else
            asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(f.word[i]) : "f"(__uint_as_float(f.word[i])));
#endif
    return f;
}

/* An operand that has a line in memory for each row of A or column of B, with the terms along it.
 * This lane gives the address of chunk `chunk()` of line `line()`. */
template <class T, Side SIDE> struct TermsAlong {
    static DEVICE unsigned line()
    {
        return SIDE == SIDE_A ? threadIdx.x % 16 : threadIdx.x % 8 + threadIdx.x / 16 % 2 * 8;
    }

    static DEVICE unsigned chunk()
    {
        return SIDE == SIDE_A ? threadIdx.x / 16 % 2 : threadIdx.x / 8 % 2;
    }

    static DEVICE Fragment load(uint32_t address)
    {
        Fragment f;
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(f.word[0]), "=r"(f.word[1]), "=r"(f.word[2]), "=r"(f.word[3])
                     : "r"(address)
                     : "memory");
        return rounded<T>(f);
    }
};

/* An operand that has a line for each term. For each r below READS, this lane gives the address of
 * element `column()` of line `term(r)`.
 *
 * ldmatrix cannot transpose floats. So there a lane loads two neighbours, and hands one to each
 * half of the square, whose rows or columns are then INTERLEAVED. If BOTH operands are read in this
 * way, they can agree on an order of the terms that keeps the lanes in different banks. */
template <class T, Side SIDE, bool BOTH> struct TermsAcross {
    static constexpr bool INTERLEAVED = sizeof(T) == 4;
    static constexpr int READS = INTERLEAVED ? 2 : 1;
    using Transposed = TermsAlong<T, SIDE == SIDE_A ? SIDE_B : SIDE_A>;

    static DEVICE unsigned term(int r)
    {
        if constexpr (INTERLEAVED)
            return BOTH ? threadIdx.x % 4 * 2 + r : threadIdx.x % 4 + 4 * r;
        else
            return Transposed::line();
    }

    static DEVICE unsigned column()
    {
        return INTERLEAVED ? threadIdx.x % 32 / 4 * 2 : 8 * Transposed::chunk();
    }

    /* The same for the square at `left` of an operand of COLUMNS. What lies past its edge is a
     * repeat of the last ones. */
    template <unsigned COLUMNS> static DEVICE unsigned column_within(unsigned left)
    {
        return min(left + column(), COLUMNS - (INTERLEAVED ? 2 : 8));
    }

    template <class At> static DEVICE Fragment load(At at)
    {
        Fragment f;
        if constexpr (INTERLEAVED) {
#pragma unroll
            for (int r = 0; r < READS; r++)
                asm volatile("ld.shared.v2.b32 {%0, %1}, [%2];"
                             : "=r"(f.word[SIDE == SIDE_A ? 2 * r : r]),
                               "=r"(f.word[SIDE == SIDE_A ? 2 * r + 1 : r + 2])
                             : "r"((uint32_t)at(r))
                             : "memory");
        } else {
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(f.word[0]), "=r"(f.word[1]), "=r"(f.word[2]), "=r"(f.word[3])
                         : "r"((uint32_t)at(0))
                         : "memory");
        }
        return rounded<T>(f);
    }
};

/* Where B alone is INTERLEAVED, the four lines that a warp reads together start 16 bytes apart in
 * the banks. If each pair of squares deals out its 32 columns like this, they do not collide. This
 * is the first column of quad number `quad` of square j. */
DEVICE unsigned scattered_quad(int j, unsigned quad)
{
    return j / 2 * 32 + j % 2 * 8 + quad % 2 * 16 + quad / 2 * 4;
}

#define MMA_SYNC(shape, type, sum, a, b)                                                           \
    asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, "          \
        "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                            \
        : "+f"((sum)[0]), "+f"((sum)[1]), "+f"((sum)[2]), "+f"((sum)[3])                           \
        : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "r"((b)[0]), "r"((b)[1]))

/* An epilogue in two halves. `element(row, i, values)` replaces a product's sums by its RESULTS,
 * and `keep(row, i, values)` stores those. The compiler moves no load past a store that might alias
 * it, so to keep several loads in flight, `element` is called a few times before any `keep`. */
template <int RESULTS_, class Element, class Keep> struct Deferred {
    static constexpr int RESULTS = RESULTS_;
    Element element;
    Keep keep;
};

template <int RESULTS, class Element, class Keep>
DEVICE Deferred<RESULTS, Element, Keep> deferred(Element element, Keep keep)
{
    return {element, keep};
}

/* DOWN by ACROSS squares of 16x16 sums. The flags say which sides are read with the terms across.
 * SCATTERED columns lie as scattered_quad says. */
template <class T, int DOWN, int ACROSS, bool A_ACROSS, bool B_ACROSS, bool SCATTERED = false>
struct Tile {
    static constexpr bool ROWS_INTERLEAVED = A_ACROSS && sizeof(T) == 4;
    static constexpr bool COLUMNS_INTERLEAVED = B_ACROSS && sizeof(T) == 4;
    static constexpr int SQUARES_DOWN = DOWN, SQUARES_ACROSS = ACROSS;
    float sum[DOWN][2 * ACROSS][4];

    /* With `= {}`, a tile that is a member of something would load its zeros from device memory. */
    DEVICE Tile()
    {
#pragma unroll
        for (int i = 0; i < DOWN * 2 * ACROSS * 4; i++)
            sum[i / (8 * ACROSS)][i / 4 % (2 * ACROSS)][i % 4] = 0;
    }

    /* Adds one step. `a_square(i)` and `b_square(j)` load the fragments. Nothing reads the columns
     * from N on. */
    template <int N = 16 * ACROSS, class A, class B> DEVICE void add(A a_square, B b_square)
    {
        Fragment b[ACROSS];
#pragma unroll
        for (int j = 0; j < ACROSS; j++)
            b[j] = b_square(j);
#pragma unroll
        for (int i = 0; i < DOWN; i++) {
            Fragment a = a_square(i);
#pragma unroll
            for (int j = 0; j < 2 * ACROSS && (COLUMNS_INTERLEAVED || 8 * j < N); j++) {
                if constexpr (sizeof(T) == 4)
                    MMA_SYNC("m16n8k8", "tf32", sum[i][j], a.word, b[j / 2].word + j % 2 * 2);
                else
                    MMA_SYNC("m16n8k16", "bf16", sum[i][j], a.word, b[j / 2].word + j % 2 * 2);
            }
        }
    }

    /* Calls `take(m, n, lanes)` with the sums that this lane holds of an M by N result, LANES
     * neighbours at a time: 4, or 2 if the columns are not interleaved. */
    template <int M, int N, int LANES, class Take>
    DEVICE void each(unsigned top, unsigned left, Take take)
    {
        finish<M, N, LANES>(
            top, left,
            deferred<1>([](unsigned, unsigned, Lanes<LANES> *) {},
                        [&](unsigned m, unsigned n, Lanes<LANES> *sums) { take(m, n, *sums); }));
    }

    /* The same for a Deferred, whose halves take (m, n, values). */
    template <int M, int N, int LANES, class Epilogue>
    DEVICE void finish(unsigned top, unsigned left, Epilogue epilogue)
    {
        static_assert(LANES == 4 || (LANES == 2 && !COLUMNS_INTERLEAVED));
        constexpr bool M_WHOLE = M % (16 * DOWN) == 0, N_WHOLE = N % (16 * ACROSS) == 0;
        constexpr int COLUMNS = N < 16 * ACROSS && !COLUMNS_INTERLEAVED ? N : 16 * ACROSS;
        constexpr int ALONG = ceil_div(COLUMNS, 4 * LANES);
        constexpr int ROWS = M <= 8 && !ROWS_INTERLEAVED ? 1 : 2 * DOWN;
        constexpr int TOGETHER = widest(ROWS, ALONG * LANES * Epilogue::RESULTS <= 4 ? 4 : 2);
        unsigned group = threadIdx.x % 32 / 4;
#pragma unroll
        for (int first = 0; first < ROWS; first += TOGETHER) {
            Lanes<LANES> values[TOGETHER * ALONG][Epilogue::RESULTS];
            unsigned m[TOGETHER * ALONG], n[TOGETHER * ALONG];
#pragma unroll
            for (int k = 0; k < TOGETHER * ALONG; k++) {
                int i = first + k / ALONG, j = k % ALONG * LANES / 2;
                m[k] = top + (ROWS_INTERLEAVED ? i / 2 * 16 + 2 * group + i % 2 : 8 * i + group);
                n[k] = left + 8 * j;
                values[k][0] = neighbours<LANES>(i, j, &n[k]);
                epilogue.element(M_WHOLE ? m[k] : min(m[k], M - 1),
                                 N_WHOLE ? n[k] : min(n[k], N - LANES), values[k]);
            }
#pragma unroll
            for (int k = 0; k < TOGETHER * ALONG; k++)
                if ((M_WHOLE || m[k] < M) && (N_WHOLE || n[k] < N))
                    epilogue.keep(m[k], n[k], values[k]);
        }
    }

    /* This lane's sums in half-square i down and from half-square j across. Adds their column. */
    template <int LANES> DEVICE Lanes<LANES> neighbours(int i, int j, unsigned *n)
    {
        const float *low = sum[i / 2][j] + i % 2 * 2;
        if constexpr (LANES == 2) {
            *n += threadIdx.x % 4 * 2;
            return {{low[0], low[1]}};
        } else if constexpr (COLUMNS_INTERLEAVED) {
            const float *high = sum[i / 2][j + 1] + i % 2 * 2;
            *n += SCATTERED ? scattered_quad(j / 2, threadIdx.x % 4) - 8 * j : threadIdx.x % 4 * 4;
            return {{low[0], high[0], low[1], high[1]}};
        } else {
            /* Neighbouring lanes trade pairs. A warp then writes whole sectors. */
            const float *high = sum[i / 2][j + 1] + i % 2 * 2;
            bool odd = threadIdx.x % 2;
            Lanes<4> quad;
#pragma unroll
            for (int k = 0; k < 2; k++) {
                float traded = __shfl_xor_sync(~0U, odd ? low[k] : high[k], 1);
                quad[k] = odd ? traded : low[k];
                quad[k + 2] = odd ? high[k] : traded;
            }
            *n += 8 * odd + threadIdx.x % 4 / 2 * 4;
            return quad;
        }
    }
};

/* The address of an element in shared memory, hidden from the optimizer. That would otherwise work
 * it out again at each use, where the load instruction could have added a constant offset for
 * free. */
template <class T> DEVICE uint32_t anchor(const T *base, int offset)
{
    uint32_t address = shared_address(base) + (int)sizeof(T) * offset;
    asm("" : "+r"(address));
    return address;
}

/* Whatever lies outside an operand is read from the zeros at the start of a resident block's shared
 * memory. They come from the banks that the address would have used, and so cause no conflict. */
DEVICE uint32_t address_or_zeros(bool inside, uint32_t address)
{
    return inside ? address : (shared_address(shared_memory) + 128) | (address & 0x78);
}
